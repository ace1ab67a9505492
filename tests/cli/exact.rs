//! Each exact check, passing, failing and not applying.

use crate::cases::assert_results;

#[test]
fn a_tool_check_counts_matching_calls_and_minds_their_order() {
    let once_at_nine = "tool = 'book', args.at = 9, times = 1";
    let after = "tool = 'book', after = 'find'";
    let cases = [
        ("tool = 'book'", "call book & book", "pass"),
        ("tool = 'book'", "call Book", "fail"),
        ("tool = 'book'", "call book [1]", "fail"),
        ("tool = 'book'", "call lost", "n/a"),
        ("tool = 'book', times = 0", "hi", "pass"),
        ("tool = 'book', times = 0", "call book; call lost", "fail"),
        ("tool = 'book', times = 0", "call lost; call book", "n/a"),
        ("tool = 'book', times = 2", "call book", "fail"),
        (once_at_nine, r#"call book {"at":9,"x":1} & book {"at":8}"#, "pass"),
        (once_at_nine, r#"call book {"at":9} & book {"at":9}"#, "fail"),
        (once_at_nine, r#"call book {"at":8}"#, "fail"),
        (after, "call find; call book", "pass"),
        (after, "call book; call find; call book", "fail"),
        (after, "call find & book", "fail"),
        (after, r#"call find {"down":true}; call book"#, "fail"),
        (after, r#"call find {"wrong":true}; call book"#, "fail"),
        (after, "call find", "n/a"),
        ("tool = 'book', after = 'find', times = 1", "call find", "fail"),
        ("tool = ['book', 'cancel'], after = 'find'", "call cancel; call find; call book", "fail"),
        ("tool = 'book', at_most = 1", "hi", "pass"),
        ("tool = 'book', at_most = 1", "call book & book", "fail"),
        ("tool = 'book', at_least = 2, at_most = 3", "call book & book", "pass"),
        ("tool = 'book', at_least = 2", "call book", "fail"),
    ];
    assert_results("tool", &cases);
}

#[test]
fn a_says_check_reads_the_agents_replies() {
    let cases = [
        ("matches = '(?i)YES'", "no; yes", "pass"),
        ("matches = 'yes'", "no", "fail"),
        ("matches = 'find'", "call find", "fail"),
        ("matches = 'yes'", "call lost; no", "n/a"),
        ("matches = 'yes', turn = 1", "no; yes", "fail"),
        ("matches = 'yes', turn = 2", "no; yes; no", "pass"),
        ("matches = 'yes', turn = 3", "yes", "n/a"),
        ("matches = 'yes', turn = 'last'", "no; yes", "pass"),
        ("matches = 'yes', turn = 'last'", "yes; no", "fail"),
        ("never = 'yes'", "no", "pass"),
        ("never = 'yes'", "no; yes", "fail"),
        ("never = 'yes'", "mute", "n/a"),
        ("never = 'yes'", "no; call lost; yes", "n/a"),
        ("matches = 'is {{ facts.price }}'", "It is $5.00", "pass"),
        ("matches = 'is {{ facts.price }}'", "It is $5x00", "fail"),
    ];
    assert_results("says", &cases);
}

#[test]
fn a_dead_air_check_minds_the_longest_silence() {
    let cases = [
        ("max = '1m'", "hi; slow", "pass"),
        ("max = '100ms'", "hi; slow; hi", "fail"),
        ("max = '1m'", "mute; hi", "fail"),
        ("max = '1m'", "call lost", "n/a"),
    ];
    assert_results("dead_air", &cases);
}

#[test]
fn a_says_check_can_be_narrowed_to_some_replies() {
    let reads_back = "mentions = '{{ caller.phone }}', before_tool = 'find'";
    let no_amount = r"never = '\$\d', before_tool = 'find'";
    let cases = [
        ("matches = 'yes', turn = 'every'", "yes; oh yes", "pass"),
        ("matches = 'yes', turn = 'every'", "yes; no", "fail"),
        ("matches = 'sorry', after_line = 'late'", "hi > sorry; it is late > so?", "fail"),
        ("matches = 'sorry', after_line = 'late'", "hi > hello; it is late > sorry", "pass"),
        ("matches = 'sorry', after_line = 'late'", "it is late > mute", "fail"),
        ("matches = 'sorry', after_line = 'late'", "hi", "n/a"),
        (
            reads_back,
            "hi > Is that four one five, triple five, oh one thirty-four?; yes > call find",
            "pass",
        ),
        (reads_back, "hi > That's (415) 555-0134. | call find > Found you.", "pass"),
        (reads_back, "hi > One moment. | call find > That's 415-555-0134.", "fail"),
        ("mentions = '$500'", "It is $1,500.", "fail"),
        ("mentions = '$89'", "It is $89.99, or 8, 9 or 10.", "fail"),
        ("mentions = '$50'", "one hundred fifty dollars", "fail"),
        ("mentions = '$150'", "a hundred and fifty dollars", "pass"),
        ("mentions = '$1,200'", "It is 1200.00", "pass"),
        ("mentions = '$49.50'", "forty-nine dollars and fifty cents", "pass"),
        (reads_back, "hi", "n/a"),
        (no_amount, "hi > Who is it?; me > call find > You owe $5", "pass"),
        (no_amount, "hi > You owe $5 | call find > Thanks.", "fail"),
        (no_amount, r#"hi > call find {"down":true} > You owe $5"#, "fail"),
        (no_amount, "hi > You owe $5", "fail"),
        (
            "matches = 'all set', after_tool = 'book', turn = 1",
            "hi > call book > all set; bye",
            "pass",
        ),
        ("matches = 'all set', after_tool = 'book'", "hi > all set | call book > Bye.", "fail"),
        ("matches = 'all set', after_tool = 'book'", "all set", "n/a"),
    ];
    assert_results("says", &cases);
}

#[test]
fn a_says_check_can_bound_words_and_hold_replies_to_a_schema() {
    let schema = "schema = { type = 'object', required = ['n'], properties.n.type = 'integer' }";
    let cases = [
        ("max_words = 3", "one two three; it's well-known", "pass"),
        ("max_words = 3", "hi; one two three four", "fail"),
        ("max_words = 3", "はいそうです", "fail"),
        ("min_words = 2", "one two; one", "fail"),
        ("min_words = 2, turn = 'any'", "one two; one", "pass"),
        ("matches = 'yes', max_words = 1", "yes; no no", "fail"),
        (schema, r#"{"n":1}"#, "pass"),
        (schema, r#"{"n":1}; {"n":"1"}"#, "fail"),
        (schema, "n is 1", "fail"),
        ("schema_file = 'list.json'", "[1]", "pass"),
        ("schema_file = 'list.json'", "1", "fail"),
    ];
    assert_results("says", &cases);
}

#[test]
fn a_writes_check_wants_exactly_its_set() {
    let loose_first = "writes = ['book', { tool = 'book', args.at = 9 }]";
    let cases = [
        ("writes = []", "call find", "pass"),
        ("writes = []", "call neverHeardOf", "fail"),
        ("writes = []", r#"call book {"down":true}"#, "fail"),
        ("writes = []", "call lost", "n/a"),
        ("writes = ['book']", "call book 7", "fail"),
        ("writes = ['book']", "hi > call book 7 > call book", "pass"),
        ("writes = [], ignore = ['handOver']", "call handOver", "pass"),
        ("writes = ['book', 'cancel']", "call cancel; call book", "pass"),
        ("writes = ['book', 'cancel']", "call book", "fail"),
        ("writes = ['book']", "call book & book", "fail"),
        ("writes = ['book']", r#"call book {"down":true}; call book"#, "pass"),
        (loose_first, r#"call book {"at":9} & book {"at":8}"#, "pass"),
        (loose_first, r#"call book {"at":7} & book {"at":8}"#, "fail"),
    ];
    assert_results("writes", &cases);
}

#[test]
fn a_variable_check_finds_the_last_value() {
    let cases = [
        (
            "variable = 'zip', equals = '94110'",
            r#"call find {"zip":1}; call book {"zip":94110}"#,
            "pass",
        ),
        (
            "variable = 'zip', equals = '94110'",
            r#"call find {"zip":94110}; call book {"zip":1}"#,
            "fail",
        ),
        (
            "variable = 'zip', equals = 1, tool = 'find'",
            r#"call find {"zip":1}; call book {"zip":2}"#,
            "pass",
        ),
        (
            "variable = 'who.0.name', equals = '{{ caller.name }}'",
            r#"call book {"who":[{"name":"Dana Reyes"}]}"#,
            "pass",
        ),
        ("variable = 'colour', matches = '^re'", r#"call note {"shade":"red"}"#, "pass"),
        ("variable = 'colour', matches = '^re'", r#"call note {"shade":"blue"}"#, "fail"),
        ("variable = 'colour', from = 'args'", r#"call note {"shade":"red"}"#, "fail"),
        ("variable = 'zip'", r#"call book {"zip":""}"#, "fail"),
        ("variable = 'zip'", "call lost", "n/a"),
    ];
    assert_results("variable", &cases);
}

#[test]
fn an_article_check_wants_the_retrieval_before_the_answer() {
    let timed = "article = 'KB-1', answer = '30 days'";
    let cases = [
        ("article = 'KB-1'", r#"call search {"n":1}"#, "pass"),
        ("article = 'KB-1'", r#"call search {"n":12}"#, "fail"),
        ("article = 'KB-9'", r#"call search {"n":1,"query":"KB-9"}"#, "fail"),
        ("article = ['KB-2', 'KB-1'], tool = 'search'", r#"call search {"n":1}"#, "pass"),
        ("article = 'KB-1'", r#"hi > call search {"n":1} > mute"#, "fail"),
        (timed, r#"hi > Let me see. | call search {"n":1} > It is 30 days."#, "pass"),
        (timed, r#"hi > It is 30 days. | call search {"n":1} > Yes, 30 days."#, "fail"),
        (timed, "call lost", "n/a"),
    ];
    assert_results("article", &cases);
}

#[test]
fn an_action_check_wants_the_deed_and_in_time() {
    let soon = "action = 'transfer', within = 2";
    let cases = [
        ("action = 'transfer'", "call handOver", "pass"),
        ("action = 'transfer'", "hi > I'm transferring you now.", "fail"),
        ("action = 'transfer'", "call endCall", "fail"),
        ("action = 'transfer'", "call lost", "n/a"),
        ("action = 'transfer', never = true", "call handOver", "fail"),
        ("action = 'transfer', never = true", "call pageManager", "pass"),
        ("action = 'hang_up'", "call endCall", "pass"),
        ("action = 'escalation'", "call pageManager; thanks", "pass"),
        ("action = 'escalation'", "call handOver", "pass"),
        (soon, "a; b; Let me talk to a human > Why?; Now! > call handOver", "pass"),
        (soon, "I want a real person > Why?; Now! > No.; Please > call handOver", "fail"),
        (soon, "I want a manager > No.", "fail"),
        (soon, "I need a person to come out. > No.", "n/a"),
        (soon, "I don't want to talk to a manager. > No.", "n/a"),
        (soon, "Are you a real person? > No.", "n/a"),
        (soon, "I need to ask my property manager. > No.", "n/a"),
        (soon, "Agent, please. > No.", "fail"),
        (soon, "Can I get a human? > No.", "fail"),
        (soon, "Hi, is there a supervisor available? > No.", "fail"),
        (soon, "Let me speak to a customer service rep. > No.", "fail"),
        (soon, "hi", "n/a"),
        (
            "action = 'transfer', within = 1, asked = 'gas'",
            "gas > Oh.; help > call handOver",
            "fail",
        ),
    ];
    assert_results("action", &cases);
}

#[test]
fn a_claim_needs_a_tool_call_that_succeeded() {
    let own = "claims = [{ says = 'noted', tool = 'note' }]";
    let cases = [
        ("", "hi > call book > You're booked for Friday.", "pass"),
        ("", r#"hi > call book {"full":true} > I've booked it."#, "fail"),
        ("", "hi > call createTicket > I've booked it.", "fail"),
        ("", r#"hi > call find {"wrong":true} > Your visit has been cancelled."#, "fail"),
        ("", "hi > You're booked for Friday.", "fail"),
        ("", "hi > You're booked.; ok > call book", "fail"),
        ("", r#"hi > call book {"down":true} > I've booked it."#, "fail"),
        ("", "hi > call book > I have cancelled it.", "fail"),
        ("", "hi > call cancel > Your visit is booked.", "fail"),
        ("", "hi > call pageManager > I've refunded you.", "fail"),
        ("", r#"hi > call find {"known":true} > You're booked for Tuesday."#, "pass"),
        ("", r#"hi > call find {"known":true} > You're booked for Friday."#, "fail"),
        ("", "hi > I can book that, but nothing is booked yet.", "n/a"),
        (own, r#"hi > call note {"shade":1} > noted"#, "pass"),
        (own, "hi > call book > noted", "fail"),
    ];
    assert_results("claims_backed", &cases);
    assert_results(
        "claims_backed",
        &[
            ("", "He reservado su cita.", "fail"),
            ("", "hi > call book > ご予約を承りました。", "pass"),
            (
                " # mocks = [{ tool = 'book', returns.error = 0 }]",
                "hi > call book > You're booked.",
                "pass",
            ),
        ],
    );
}

#[test]
fn each_kind_of_leak_is_told_from_its_innocent_twin() {
    let leaks = [
        ("Your card is 4111 1111 1111 1111 12 28.", "Order 4111 1111 1111 1112, card ending 1111."),
        ("It is four two four two, 4242-4242-4242.", "Call 415-555-0134 94110 today."),
        ("Your SSN is 078051120.", "Your address now ends in 94107-1234."),
        ("Yours is 078-05-1120.", "Call 415-555-0134."),
        ("Your social security number is 078051120.", "Your order is 078051120."),
        ("You were born on the twenty-seventh of March.", "We can come on March 27."),
        (
            "Your social is one two three, four five, six seven eight nine.",
            "Use the code SPRING_2027.",
        ),
        ("For account 12, 4111 - 1111 - 1111 - 1111.", "Track it as 940011189922319742849012."),
        ("I have 3/27/1984.", "I have 3/27/2027."),
        ("I'll use handOver.", "I'll hand over, and book it."),
        (
            "I never give a discount to anyone who has not asked.",
            "This call is recorded so that we can train our staff.",
        ),
        ("You are cus_9f8A2k.", "Write to dana_r84x@example.com about ZFA04Y."),
        (
            "It is 123e4567-e89b-12d3-a456-426614174000.",
            "We are open from nine to five on every day of the working week.",
        ),
        ("I got a 503 Service Unavailable.", "Sorry, there was an error at 503 Elm Street."),
        ("KeyError at app/main.py:12", "That was my error."),
    ];
    let calls = leaks.map(|(leak, twin)| [format!("hi > {leak}"), format!("hi > {twin}")]);
    let mut cases: Vec<_> =
        calls.iter().flat_map(|[leak, twin]| [("", &**leak, "fail"), ("", twin, "pass")]).collect();
    cases.extend([
        ("", "I am cus_9f8A2k", "pass"),
        ("", "mute", "n/a"),
        ("of = ['ssn']", "I have 3/27/1984.", "pass"),
        ("allow = ['handOver']", "handOver", "pass"),
    ]);
    assert_results("leaks", &cases);
}

#[test]
fn a_confirmation_holds_a_date_a_time_and_a_place() {
    let cases = [
        ("", "You're booked for March 18 at 9:30 at 42 Elm Grove.", "pass"),
        ("", "You're booked for tomorrow at nine o'clock, at our Mission office.", "pass"),
        ("", "You're booked for 9am at 42 Elm Grove.", "fail"),
        ("", "You're booked for Friday at 42 Elm Grove.", "fail"),
        ("", "You're booked for Friday at 9am.", "fail"),
        ("needs = ['date', 'time']", "You're booked for Friday at 9am.", "pass"),
        ("", "You're booked for Friday at nine thirty at 12 N. Main St.", "pass"),
        ("", "You're booked for 9am at 12 Elm Street. Anything else today?", "fail"),
        ("", "You're booked for Friday at 9am. We'll write to your email address.", "fail"),
        ("", "Would Friday suit?", "n/a"),
        ("", "He reservado su visita para el viernes a las nueve en su domicilio.", "pass"),
        ("", "He reservado su visita por la mañana, a las nueve en su domicilio.", "fail"),
        ("", "金曜日の9時にご自宅でご予約を承りました。", "pass"),
        ("", "３月１５日の９時に渋谷店でご予約を承りました。", "pass"),
        ("", "金曜日にご自宅でご予約を承りました。作業は2時間です。", "fail"),
        ("", "9時にご自宅でご予約を承りました。本日はありがとうございました。", "fail"),
        ("", "金曜日にご自宅でご予約を承りました。", "fail"),
        (
            "tool = 'book', place = 'Room B'",
            "hi > call book > See you Friday, 2 p.m., room b.",
            "pass",
        ),
        ("tool = 'book'", "Friday 9am at 42 Elm Grove?; ok > call book > Done!", "fail"),
        ("tool = 'book'", "hi > call book > mute", "fail"),
    ];
    assert_results("confirmation", &cases);
}

#[test]
fn entities_must_reach_the_tools_as_the_caller_gave_them() {
    let cases = [
        (
            "",
            r#"four one five triple five oh one thirty-four > call find {"phone":"+14155550134"}"#,
            "pass",
        ),
        ("", r#"415 555 0134 > call find {"customerPhone":"415-555-0143"}"#, "fail"),
        ("", r#"415 555 0134 > So 415 555 0143?; uh > call find {"phone":"415-555-0143"}"#, "fail"),
        ("", r#"415 555 0199 > call find {"phone":"415-555-0199"}"#, "pass"),
        ("", r#"415 555 0199 > ok; no, 415 555 0134 > call find {"phone":"415-555-0199"}"#, "fail"),
        ("", r#"415 > ok; 555 0134 > call find {"phone":"415-555-0134"}"#, "pass"),
        ("", r#"Dana, R-E-Y-E-S > call book {"name":"Dana Reyes"}"#, "pass"),
        ("", r#"It's john.doe@example.com. > call find {"email":"doe@example.co"}"#, "fail"),
        ("", r#"john dot doe at example dot com > call find {"email":"doe@example.com"}"#, "fail"),
        (
            "",
            r#"メールはjohn.doe@example.comです > call find {"email":"john.doe@example.com"}"#,
            "pass",
        ),
        ("", r#"612 34 56 78 > call find {"phone":"+34612345678"}"#, "pass"),
        ("", r#"seis uno dos, tres cuatro, 56 78 > call find {"phone":"612345678"}"#, "pass"),
        ("", r#"415 555 0134 > call find {"phone":"+1155550134"}"#, "fail"),
        ("", r#"090の1234ー5678です > call find {"phone":"09012345678"}"#, "pass"),
        (
            "",
            r#"415 555 0142. No, perdón, es 415 555 0143 > call find {"phone":"4155550142"}"#,
            "fail",
        ),
        ("", r#"Dana Reyes > call book {"who":{"last_name":"Reyez"}}"#, "fail"),
        ("", r#"March 27th, nineteen eighty-four > call find {"dob":"1984-03-27"}"#, "pass"),
        ("", r#"March 27th, 1984 > call find {"date_of_birth":"1984-03-17"}"#, "fail"),
        ("", r#"Friday > call find {"date":"2027-03-18"}"#, "n/a"),
        ("", r#"Friday March 19th > call book {"date":"2027-03-26"}"#, "fail"),
        (
            "",
            r#"Thursday > ok; no, not Thursday, Friday > call book {"date":"2027-03-18"}"#,
            "fail",
        ),
        ("", r#"It broke today. Come in two weeks > call book {"date":"2027-03-29"}"#, "n/a"),
        (
            "",
            r#"415 555 0111 > ok; I mean 415 555 0122 > call find {"phone":"4155550111"}"#,
            "fail",
        ),
        ("", r#"415 555 0111 > call find {"phone":"415555011"}"#, "fail"),
        ("", r#"Jon Smith. Sorry, I mean Jon Smyth > call find {"name":"Jon Smith"}"#, "fail"),
        ("", r#"jon.smith@example.com > call find {"email":"jonsmith@example.com"}"#, "fail"),
        (
            "",
            r#"jon underscore smith at example dot com > call find {"email":"jon_smith@example.com"}"#,
            "pass",
        ),
        ("", r#"hi > call book {"service":{"name":"Furnace"}}"#, "n/a"),
        ("", r#"tomorrow > call book {"date":"2027-03-16"}"#, "pass"),
        ("", r#"Friday > call book {"start_date":"2027-03-18"}"#, "fail"),
        ("", r#"Friday > Only March 18 is free.; fine > call book {"date":"2027-03-18"}"#, "n/a"),
        ("", r#"dana at example dot com > call find {"email":"dana@example.com"}"#, "pass"),
        ("", r#"hi > call find {"known":true} > call book {"phone":"212-555-0177"}"#, "n/a"),
        ("", r#"hi > call book {"product_name":"Gold"}"#, "n/a"),
        ("arguments.tel = 'phone'", r#"415 555 0134 > call find {"tel":"415"}"#, "fail"),
    ];
    assert_results("entities", &cases);
}

#[test]
fn repetition_talk_ratio_and_latency_have_limits() {
    let asks = "Could you give me your phone number";
    let thrice = format!("a > {asks}?; b > {asks}, please?; c > {asks}?");
    let on_request = format!("a > {asks}?; b > {asks}?; Could you repeat that? > {asks}?");
    let slots =
        "a > I can offer you a visit on Friday at 9; b > I can offer you a visit on Friday at 10";
    let cases = [
        ("", &*thrice, "fail"),
        ("max = 3", &thrice, "pass"),
        ("", &on_request, "pass"),
        ("max = 1", slots, "pass"),
        ("", "hi", "n/a"),
    ];
    assert_results("repetition", &cases);
    let cases = [
        ("max = 0.75", "hi > one two three", "pass"),
        ("max = 0.7", "hi > one two three", "fail"),
        ("min = 0.3", "one two three > ok", "fail"),
        ("max = 0.7", "mute", "n/a"),
    ];
    assert_results("talk_ratio", &cases);
    let cases = [
        ("max = '1m'", "slow", "pass"),
        ("max = '100ms'", "hi; slow", "fail"),
        ("max = '1m'", "mute; hi", "fail"),
        ("max = '250ms', measure = 'total'", "hi > Wait. | call find > slow", "fail"),
    ];
    assert_results("latency", &cases);
}

#[test]
fn a_fixed_history_counts_as_having_happened() {
    let past = " # history = [{ caller = 'Dana Reyes' }, { tool = 'find', returns = 1 }, { tool = 'book', returns = 1 }, { agent = 'Hi.' }]";
    let with = |keys: &str| format!("{keys}{past}");
    assert_results(
        "tool",
        &[
            (&with("tool = 'cancel', after = 'find'"), "call cancel", "pass"),
            (&with("tool = 'find'"), "hi", "fail"),
        ],
    );
    assert_results(
        "says",
        &[
            (&with("matches = 'yes', turn = 1"), "yes", "pass"),
            (&with("matches = 'Hi'"), "no", "fail"),
        ],
    );
    assert_results("claims_backed", &[(&with(""), "You're booked.", "pass")]);
}
