//! Tells a goodbye from a line that only mentions one.

use regex::{Regex, regex};

/// A goodbye comes last, so a long line costs no more than a short one.
const TAIL_BYTES: usize = 120;

/// A parting phrase that stands as a clause of its own. It has no `\b`, which would take
/// non-ASCII lines off the regex crate's fast engine.
fn parting() -> &'static Regex {
    regex!(
        r"(?ix)
        (?: ^ | [.,;!?¡…—\n\]-] | \x20(?:and|y|et|und) | ok(?:ay)? | thanks | you | gracias | merci | danke )
        [\x20*]*
        (?: (?:good[\x20-]?bye | bye(?:[\x20-]bye)? | adi[oó]s | au\x20revoir | tsch[uü](?:ss?|ß)
              | auf\x20wieder(?:sehen|h[oö]ren)) (?:\x20[a-zà-ÿ]+){0,2}
          | take\x20care | farewell | good\x20?night | safe\x20travels
          | (?:see\x20you | talk(?:\x20to\x20you)?)\x20(?:soon|later|then)
          | (?:have\x20an?\x20(?:good|great|nice|lovely|wonderful|pleasant|safe|fantastic) | enjoy)
              \x20(?:(?:the\x20)?rest\x20of\x20)?(?:the\x20|your\x20)?
              (?:day|evening|night|afternoon|weekend|trip|flight)
          | have\x20a\x20(?:good|great)\x20one
          | hasta\x20(?:luego|pronto|la\x20próxima) | chao
          | que\x20tengas?\x20(?:un\x20)?buen\x20d[ií]a
          | [aà]\x20bient[oô]t | bonne\x20(?:journ[eé]e|soir[eé]e)
          | bis\x20bald | (?:einen\x20)?schönen\x20(?:tag|abend)(?:\x20noch)? )
        (?:\x20(?:now|then|too))? \x20* (?: $ | [.,!…*\n] | and\x20(?:thank|good\x20luck) )
        | さよう?なら(?:$|[。、！!]) | バイバイ | またね | お元気で(?:$|[。、！!]) | [良よ]い一日を
        | 失礼(?:いた|致)?します[。！!]?$"
    )
}

/// Whether a line (the caller's or the agent's) takes leave.
pub fn is_farewell(line: &str) -> bool {
    let line = line.trim_end();
    if line.ends_with(['?', '？']) || line.ends_with("か。") {
        return false;
    }
    let tail = line.ceil_char_boundary(line.len().saturating_sub(TAIL_BYTES));
    // What reopens the call, with or without a question mark.
    let afterthought =
        regex!(r"(?i-u)\?|\b(?:wait|actually|before|but|what|how|tell me|one more)\b");
    parting().find_at(line, tail).is_some_and(|found| !afterthought.is_match(&line[found.end()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hears_goodbyes() {
        for line in [
            "Goodbye.",
            "ok thanks bye",
            "Bye for now, Maria!",
            "Goodbye, and thanks for calling.",
            "You're booked for Thursday. Have a great rest of your day!",
            "Thanks for calling, and take care.",
            "Goodbye and good luck with your order.",
            "Enjoy it. [pause] Take care.",
            "Gracias, adiós.",
            "¡Hasta luego!",
            "Merci, bonne journée !",
            "Vielen Dank, auf Wiederhören.",
            "Tschüss!",
            "ありがとうございました。失礼いたします。",
            "さようなら",
        ] {
            assert!(is_farewell(line), "{line}");
        }
    }

    #[test]
    fn ignores_lines_that_keep_the_call_open() {
        for line in [
            "",
            "before I say goodbye, what is the fee?",
            "Before I say goodbye, tell me the fee.",
            "thanks for calling, how can I help?",
            "we will take care of that",
            "Take care of the leak first.",
            "I have a flight on Monday.",
            "Hello, I have a connecting flight.",
            "Goodbye! Oh, and is parking free?",
            "Bye. Wait, one more thing.",
            "My name is Anna Bye.",
            "Adiós, ¿y cuánto cuesta?",
            "失礼しますが、お名前を教えてください。",
            "お元気ですか。",
        ] {
            assert!(!is_farewell(line), "{line}");
        }
    }

    #[test]
    fn reads_the_end_of_a_long_line_in_any_script() {
        for padding in 0..4 {
            assert!(is_farewell(&format!("{}{}. Bye.", "あ".repeat(500), "a".repeat(padding))));
        }
    }
}
