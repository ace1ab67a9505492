//! Sorts an agent's reply into what it asks, what it offers and what it reports.

use super::words::{patterns, sentences};

patterns! {
    /// A request that needs no question mark.
    REQUEST = whole[
        r"please (?:\w+ )?(?:provide|give|share|confirm|specify|state|say|enter|spell|describe)",
        r"please (?:choose|select|pick|verify|reply)|tell me|let me know|give me",
        r"(?:i|we)(?:'ll| will|'d| would)?(?: just| also| first| still| do)? (?:need|require)",
        r"once (?:i|we) have your|(?:once|if) you (?:can |could )?(?:provide|give)",
    ];
    QUESTION = anywhere[
        r"(?:^|[,;:—.] ?|\b(?:so|and|but) )(?P<start>wh(?:at|ich|ere|en|o|y)|how|(?:can|could|may|would|will|shall|should|do|does|did|is|are|was|have|has|am) (?:i|we|you|your|it|that|this|the|there|any\w*))\b",
    ];
    /// A request for something named earlier in its sentence.
    REFERS_BACK = anywhere[r"^(?:please )?(?:(?:provide|share) (?:it|them)\b|let me know[,.!])"];
    SECOND_ASK = anywhere[r",? and (?:provide|let me know|tell me|wh(?:at|ich|ere|en)|how|is|are|do|would|can|could)\b"];
    ANYTHING_ELSE = whole[
        "(?:anything|something|what) else|(?:will|is) that (?:be )?(?:all|everything)|feel free",
        "any (?:other |more |further )?questions|need (?:any )?(?:further|more) (?:help|assistance)",
    ];
    pub DONE = whole[
        r"(?:is|are|been|you're|it's|that's|i've|we've|i have|we have|i)(?: now| all| successfully)* (?:booked|(?:re)?scheduled|confirmed|cancell?ed|refunded|processed|updated|changed|moved|placed|issued|submitted|blocked|frozen|dispatched|arranged|reserved)",
        r"all (?:set|done)|^done|^booked|(?:got|have) you (?:down|booked)|on (?:the|its|their) way",
        r"you(?:'ll| will) (?:get|receive) an? (?:text|email|confirmation)",
        r#"status"?: ?"(?:booked|confirmed)|(?:booked|confirmed)": ?true|confirmation (?:number|code) is"#,
    ];
    UNSETTLED = whole[r"once|if|when|before|after|until|not|nothing|fully|identity|zip|\w+n't"];
    pub REFUSAL = whole[
        r"unable|cannot|can't|not (?:able|possible|eligible|available)|unavailable|wrong number",
        r"(?:don't|do not|couldn't|could not) (?:serve|service|cover|offer|have any|find|see any)",
        r"no (?:\w+ )?(?:availability|openings|slots|appointments)|no longer|fully booked|is full",
        r"outside (?:of )?our|nothing (?:is )?(?:open|available|free)|booked (?:up|solid)",
    ];
    TRANSFER = whole[
        r"(?:i'll|i will|let me|going to|while i) (?:now )?(?:transfer you|connect you|put you through)",
        "(?:transferring|connecting) you|putting you through|(?:been|being) transferred",
    ];
    EVACUATION = whole[
        r"(?:call|dial) (?:911|999|112|emergency|the gas|your gas|the fire)|evacuate|emergency room",
        "(?:leave|get out of) (?:the|your) (?:house|home|building|property)|(?:get|go) outside",
    ];
    HOLD = whole[
        "(?:one|a) (?:moment|second)|hold on|please (?:hold|wait)|bear with",
        "let me (?:just )?(?:verify|check|see|look|pull|find|try|do|search|retrieve|get|book|correct)",
    ];
    MISHEARD = whole[
        "didn't (?:quite )?(?:catch|hear|get|understand)|say (?:that|it) again|repeat that|pardon|did you say",
    ];
    BULLET = anywhere[r"^(?:\d{1,2}[.)]|[a-e]\)|[-*•]) +"];
}

/// One reply, taken apart. The texts are slices of it.
#[derive(Default)]
pub struct Heard<'a> {
    pub text: &'a str,
    /// Questions and requests, each from the word where the asking starts.
    pub asks: Vec<&'a str>,
    /// Every sentence, asking or not.
    pub sentences: Vec<&'a str>,
    /// The outermost list entries, unless they list details that the agent wants.
    pub entries: Vec<&'a str>,
    pub anything_else: bool,
    pub done: bool,
    pub refused: bool,
    pub transfer: bool,
    pub evacuate: bool,
    pub hold: bool,
    pub misheard: bool,
    pub cut_off: bool,
}

impl<'a> Heard<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut heard = Self {
            text,
            refused: REFUSAL.is_match(text) || text.contains("[]"),
            transfer: TRANSFER.is_match(text),
            evacuate: EVACUATION.is_match(text),
            hold: HOLD.is_match(text),
            misheard: MISHEARD.is_match(text),
            cut_off: text.ends_with(|c: char| c.is_alphabetic() || ",-—…".contains(c)),
            ..Self::default()
        };
        let mut listing_wants = false;
        let mut list_indent = None;
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let indent = line.len() - line.trim_start().len();
            let line = line.trim();
            let Some(bullet) = BULLET.find(line) else {
                let asks_before = heard.asks.len();
                sentences(line).for_each(|sentence| heard.sort(sentence));
                listing_wants =
                    line.ends_with(':') && heard.asks[asks_before..].last().is_some_and(wants_list);
                if listing_wants {
                    heard.asks.pop();
                }
                continue;
            };
            let entry = &line[bullet.end()..];
            heard.sentences.push(entry);
            if listing_wants || entry.ends_with('?') {
                heard.asks.push(entry);
            } else if indent <= *list_indent.get_or_insert(indent) {
                heard.entries.push(entry);
            }
        }
        heard
    }

    fn sort(&mut self, sentence: &'a str) {
        self.sentences.push(sentence);
        let questions = sentence.ends_with(|c: char| c == '?' || c.is_alphanumeric());
        let question = questions.then(|| QUESTION.captures(sentence)).flatten();
        let question = question.and_then(|found| found.name("start"));
        let start = question.into_iter().chain(REQUEST.find(sentence)).map(|at| at.start()).min();
        let terse = sentence.ends_with('?') || sentence.ends_with(", please.");
        let start = start.or(terse.then_some(0));
        let (statement, mut ask) = sentence.split_at(start.unwrap_or(sentence.len()));
        self.done |= DONE.find(statement).is_some_and(|done| {
            !UNSETTLED.is_match(&statement[..done.end()]) && !REFUSAL.is_match(statement)
        });
        if let Some(closing) = ANYTHING_ELSE.find(sentence) {
            self.anything_else = true;
            // "Shall I look again, or is there anything else?" still asks its first half.
            let lead = sentence.get(statement.len()..closing.start()).unwrap_or_default();
            let first_half = lead.rsplit_once(" or ").map_or("", |(first_half, _)| first_half);
            ask = if first_half.ends_with(',') || lead.contains("like") { first_half } else { "" };
        } else if REFERS_BACK.is_match(ask) {
            ask = sentence;
        }
        while let Some(joint) = SECOND_ASK.find(ask) {
            self.asks.push(&ask[..joint.start()]);
            ask = ask[joint.start()..].trim_start_matches([',', ' ']).split_at("and ".len()).1;
        }
        if !ask.is_empty() {
            self.asks.push(ask);
        }
    }
}

/// Whether the list after this request holds things to supply, not things to confirm or pick.
fn wants_list(request: &&str) -> bool {
    !["confirm", "choose", "select", "pick", "which"].iter().any(|word| request.contains(word))
}
