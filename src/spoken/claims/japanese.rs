//! Claims in Japanese.

use regex::regex;

use super::{Claim, Deed};

pub fn claims_in(text: &str) -> impl Iterator<Item = Claim<'_>> {
    let sentences = text
        .split_inclusive(['。', '！', '？', '\n'])
        .filter(|sentence| sentence.contains("ました") || sentence.contains("完了"));
    sentences.filter_map(|sentence| {
        // What follows the verb may make it a question or a condition.
        let claim = regex!("(予約[をのは][^、。]{0,16}変更|予約|キャンセル|返金)[をはが]?(?:(?:お取り|完了|確定)?(?:承り|いたし|致し|し|させていただき)ました|完了です)(?:$|[。！!.、]|ので|が)");
        let deed = match &claim.captures(sentence)?[1] {
            "予約" => Deed::Booking,
            "キャンセル" => Deed::Cancellation,
            "返金" => Deed::Refund,
            _ => Deed::Rescheduling,
        };
        Some(Claim { deed, sentence: sentence.trim(), may_describe: false })
    })
}
