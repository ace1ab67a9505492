//! Spoken calls, against the reference voice agent.

use std::sync::mpsc;

use serde_json::{Value, json};

use crate::puppet::column;
use crate::support::{Project, Reply, Server, ask, free_address};
use crate::voice_agent::*;

const SANDBOXED: &str = "tools = 'sandboxed'\nquiet = '400ms'\nspeaks_first = false";

pub fn sandbox(
    services: &Server,
    talk: impl Fn(&mut Phone) -> Option<()> + Send + Sync + 'static,
) -> Project {
    Project::phoning(&format!("ws://{}", Phone::serve(talk)), services, SANDBOXED)
}

/// Answers each line after 300 ms.
fn answering(phone: &mut Phone) -> Option<()> {
    loop {
        phone.hear_line(300)?;
        phone.say(QUESTION, 2000)?;
    }
}

/// A busy machine can hold up the agent's thread, so the closest call of several is taken.
#[track_caller]
fn assert_near(calls: &[Value], pointer: &str, known_ms: f64) {
    let measured: Vec<_> = calls
        .iter()
        .map(|call| call.pointer(pointer).and_then(Value::as_f64).unwrap_or(f64::NAN))
        .collect();
    assert!(
        measured.iter().any(|ms| (ms - known_ms).abs() <= 25.0),
        "{pointer} is {measured:?}, not {known_ms}\n{}",
        calls[0]
    );
}

fn results(grade: &Value) -> Value {
    grade["checks"].as_array().unwrap().iter().map(|check| check["result"].clone()).collect()
}

#[test]
fn latency_runs_from_the_callers_last_sound_and_barge_in_to_the_agents() {
    let project = sandbox(&speech_services(), |phone| {
        phone.hiss = 300;
        phone.hear_line(700)?;
        phone.say(QUESTION, 8000)?;
        phone.until_voice().and_then(|()| phone.wait(300))?;
        phone.send(json!({"event": "clear"}))?;
        phone.until_quiet_for(400)?;
        phone.hiss = 0;
        phone.say(NUMBER, 1000)?;
        phone.until_hung_up()
    });
    let checks = "checks = [{ name = 'stops', kind = 'barge_in' }, { name = 'in-time', kind = 'barge_in', max = '1s' },
        { name = 'digits', kind = 'says', matches = '911' }, { name = 'no-digits', kind = 'says', never = '911' }, { name = 'waits', kind = 'talk_over' }]";
    let project = project.scenario(
        "a",
        format!("script = ['one', {{ say = 'two', interrupt_after = '1s' }}]\n{checks}"),
    );
    let run = project.run("--repeat 4").exits(1).says("mouth to ear");
    let calls = run.calls();
    assert_near(&calls, "/events/1/first_ms", 700.0);
    assert_near(&calls, "/events/1/sound/stop_ms", 300.0);
    assert_near(&calls, "/events/3/sound/raw_ms", 400.0);
    assert_near(&calls, "/audio/overlap_ms", 300.0);
    assert_near(&calls, "/audio/caller_ms", 2.0 * LINE_MS as f64);
    assert_eq!(
        json!([column(&calls[0], "agent", "text"), column(&calls[0], "agent", "interrupted")]),
        json!([[PHRASES[QUESTION], PHRASES[NUMBER]], [true, null]])
    );
    assert_eq!(results(&run.grade("a-0")), json!(["fail", "pass", "pass", "fail", "pass", "pass"]));

    let [caller, agent] = project.tracks(&run.folder, "a-0");
    let first_sound =
        |track: &[i16]| track.iter().position(|sample| sample.abs() > 2000).unwrap() as f64 / 8.0;
    assert_near(
        &calls[..1],
        "/events/0/at_ms",
        first_sound(&caller) + calls[0]["audio"]["latest_frame_ms"].as_f64().unwrap().min(20.0),
    );
    assert_near(&calls[..1], "/events/1/sound/from_ms", first_sound(&agent));
    assert!(project.read(&format!("{}/report.html", run.folder)).contains(r#""has_audio":true"#));
}

#[test]
fn a_pause_by_chance_is_no_stop_and_a_stop_for_nobody_is_counted() {
    let project = sandbox(&speech_services(), |phone| {
        phone.hear_line(300)?;
        phone.say(QUESTION, 1100)?;
        phone.pause(700)?;
        phone.say(QUESTION, 5000)?;
        phone.until_voice().and_then(|()| phone.wait(500))?;
        phone.send(json!({"event": "clear"}))?;
        phone.until_quiet_for(400)?;
        phone.say(NUMBER, 5000).and_then(|()| phone.wait(1000))?;
        phone.send(json!({"event": "clear"}))?;
        phone.until_hung_up()
    });
    let project =
        project.scenario("a", "script = ['one', { say = 'two', interrupt_after = '1s' }]");
    let run = project
        .run("--repeat 4 --set agent.quiet=1s")
        .says("it cut itself off 4 times while the caller was silent");
    assert_near(&run.calls(), "/events/1/sound/stop_ms", 500.0);
}

#[test]
fn a_clear_that_stops_nothing_is_no_stop_and_an_answer_may_run_on_behind_it() {
    let project = sandbox(&speech_services(), |phone| {
        phone.hear_line(300)?;
        phone.say(QUESTION, 5000)?;
        phone.until_voice().and_then(|()| phone.wait(100))?;
        phone.send(json!({"event": "clear"}))?;
        phone.say(QUESTION, 2000)?;
        phone.until_quiet_for(100).and_then(|()| phone.hear_line(300))?;
        phone.say(NUMBER, 1000)?;
        phone.until_hung_up()
    });
    let script = "script = ['one', { say = 'two', interrupt_after = '1s' }, 'three']";
    let calls = project.scenario("a", script).run("--repeat 4").exits(0).calls();
    assert_near(&calls, "/events/1/sound/stop_ms", 2100.0);
    assert_eq!(column(&calls[0], "agent", "text"), json!([PHRASES[QUESTION], PHRASES[NUMBER]]));
}

#[test]
fn an_agent_that_talks_on_through_a_pause_has_not_stopped_and_one_that_starts_early_has_no_latency()
{
    let project = sandbox(&speech_services(), |phone| {
        phone.until_voice().and_then(|()| phone.wait(200))?;
        phone.say(QUESTION, 2000)?;
        phone.wait(2240)?;
        phone.say(QUESTION, 1000)?;
        phone.wait(2000)?;
        phone.say(NUMBER, 500)?;
        phone.until_hung_up()
    });
    let project = project.scenario("a", "script = ['one', { say = 'two', interrupt_after = '1.8s' }]\nchecks = [{ name = 'waits', kind = 'talk_over' }]");
    let calls = project
        .run("--repeat 3 --set agent.quiet=700ms")
        .exits(1)
        .says("began over the caller: 1")
        .calls();
    assert_eq!(
        json!([calls[0]["events"][1]["first_ms"], calls[0]["events"][3]["text"]]),
        json!([null, PHRASES[NUMBER]])
    );
    assert!(calls[0]["events"][1]["sound"]["stop_ms"].as_f64() > Some(1000.0), "{}", calls[0]);
}

#[test]
fn a_filler_and_a_tool_keep_the_turn_and_the_gate_counts_tool_time() {
    let gateway = free_address();
    let agent = Phone::serve(move |phone| {
        assert_eq!(phone.start["customParameters"]["line"], "A");
        phone.say(GREETING, 400)?;
        phone.hear_line(200)?;
        let find = format!("POST /tools/find?call={}", phone.start["callSid"].as_str()?);
        let asking =
            std::thread::spawn(move || ask(gateway, &find, "", &json!({"phone": "415-555-0135"})));
        while !asking.is_finished() {
            phone.wait(20)?;
        }
        phone.say(FILLER, 2200)?;
        phone.wait(3800)?;
        phone.say(QUESTION, 400)?;
        phone.until_hung_up()
    });
    let twiml = format!(
        "<Response><Say>Recorded.</Say><Connect><Stream url='ws://{agent}'><Parameter name='line' value='A'/></Stream></Connect></Response>"
    );
    let hook = Server::new(move |_| Reply::http(200, "", &twiml));
    let more = format!(
        "tools = 'gateway'\nquiet = '400ms'\n[gateway]\nlisten = '{gateway}'\nprobe = 'Find me'\n[gate]\nfirst_p50 = '900ms'"
    );
    let project = Project::phoning(&hook.url(), &speech_services(), &more)
        .with("mocks/a.toml", "tools.find.access = 'read'\nmocks = [{ tool = 'find', returns = 1, delay = '1s' }]")
        .scenario("a", "identity.phone = '415-555-0134'\nscript = ['It is {{ caller.phone }}']\nchecks = [{ name = 'heard', kind = 'entities' }]");
    let run = project.run("").exits(1).says("first_p50 is 1").says("0% reached the tools");
    let call = &run.calls()[0];
    assert_eq!(
        column(call, "agent", "text"),
        json!([format!("Recorded. {}", PHRASES[GREETING]), "One moment. Shall I go on?"])
    );
    let ms = |pointer| call["events"][3].pointer(pointer).unwrap().as_f64().unwrap();
    assert!(
        (ms("/sound/raw_ms") - ms("/first_ms") - 1000.0).abs() < 200.0
            && (1400.0..2000.0).contains(&ms("/silence_ms")),
        "{call}"
    );
}

#[test]
fn marks_come_back_when_played_and_keys_and_murmurs_go_out() {
    let (sender, seen) = mpsc::channel();
    let project = sandbox(&speech_services(), move |phone| {
        phone.hear_line(300)?;
        phone.say(QUESTION, 2000)?;
        let said = phone.frames;
        phone.send(json!({"event": "mark", "mark": {"name": "played"}}))?;
        phone.hear_line(100)?;
        phone.hear_line(300)?;
        phone.say(NUMBER, 9000)?;
        phone.send(json!({"event": "mark", "mark": {"name": "cleared"}}))?;
        phone.wait(500)?;
        phone.send(json!({"event": "clear"}))?;
        phone.until_hung_up()?;
        sender.send((said, std::mem::take(&mut phone.others))).ok()
    });
    let project = project.scenario(
        "a",
        "script = [{ press = '4#', murmur_after = '500ms' }, { silence = '100ms' }, 'two']",
    );
    let call = project.run("").exits(0).calls().remove(0);
    let (said, others) = seen.recv().unwrap();
    let names = others.iter().map(|(_, frame)| {
        frame
            .pointer("/dtmf/digit")
            .or(frame.pointer("/mark/name"))
            .unwrap_or(&frame["event"])
            .clone()
    });
    assert_eq!(names.collect::<Value>(), json!(["4", "#", "played", "cleared", "stop"]));
    assert!(others[2].0 >= said + 99, "{said} {others:?}");
    assert_eq!(
        json!([
            column(&call, "caller", "text"),
            column(&call, "agent", "interrupted"),
            call["audio"]["murmurs"],
            call["audio"]["murmurs_heeded"]
        ]),
        json!([["4#", "", "two"], [null, null], 1, 0])
    );
}

#[test]
fn a_personas_line_is_as_stated_and_seeded_and_lines_are_made_once() {
    let services = speech_services();
    let project = sandbox(&services, |phone| {
        phone
            .wait(1500)
            .and_then(|()| phone.say(QUESTION, 300))
            .and_then(|()| phone.until_hung_up())
    })
    .with("line.wav", spoken_line(1000))
    .with("personas/lossy.toml", "packet_loss = 0.5\nvolume = 0.25")
    .scenario(
        "lossy",
        "personas = ['lossy']\nscript = [{ audio = 'line.wav', say = 'Recorded words' }]",
    );
    let noises = ["babble", "traffic", "hum", "line.wav"].map(|noise| (&noise[..3], noise));
    let project = noises.iter().fold(project, |project, (name, noise)| {
        let persona = format!("voice = 'far'\nspeed = 1.25\nnoise = '{noise}'\nsnr = 10");
        project
            .with(&format!("personas/{name}.toml"), persona)
            .scenario(name, format!("personas = ['{name}']\nscript = ['Hi']"))
    });
    let runs = ["1", "1", "2"].map(|seed| project.run(&format!("--seed {seed}")).exits(0));
    for (name, _) in noises {
        let [caller, _] = project.tracks(&runs[0].folder, &format!("{name}-0"));
        let decibels = 20.0 * (3277.0 / level(&caller[caller.len() - 12_000..])).log10();
        assert!((decibels - 10.0).abs() < 3.5, "{name}: {decibels}");
    }
    let sounds = runs.each_ref().map(|run| {
        let [caller, _] = project.tracks(&run.folder, "lossy-0");
        let sounding: Vec<_> =
            caller.into_iter().skip_while(|sample| *sample == 0).take(7000).collect();
        (
            sounding.iter().filter(|sample| sample.abs() > 1000).count() / 160,
            sounding.iter().max().copied().unwrap(),
            sounding,
        )
    });
    assert!(
        (10..33).contains(&sounds[0].0) && (1800..2900).contains(&sounds[0].1),
        "{} {}",
        sounds[0].0,
        sounds[0].1
    );
    assert!(sounds[0].2 == sounds[1].2 && sounds[0].2 != sounds[2].2);
    let asked: Vec<_> = services
        .requests()
        .into_iter()
        .map(|request| request.body)
        .filter(|body| body["input"] == "Hi")
        .collect();
    assert_eq!(
        json!(asked),
        json!([{"model": "m", "input": "Hi", "voice": "far", "speed": 1.25, "response_format": "wav"}])
    );
}

#[test]
fn an_agent_that_prompts_again_while_we_make_speech_is_not_blamed() {
    let project = sandbox(&speech_services(), |phone| {
        phone.hear_line(100)?;
        phone.say(QUESTION, 300)?;
        phone.wait(2200)?;
        phone.say(QUESTION, 300)?;
        answering(phone)
    });
    let player = Server::model(|request| {
        Reply::say(if request.turn() == 1 { "Hello" } else { "I speak slowly [END_CALL]" })
    });
    let project = project
        .scenario("slow", "goal = 'Chat.'")
        .scenario("mute", "script = ['Hello', { silence = '3s' }, 'Back']");
    let run = project
        .run(&format!("--set caller.url={}", player.url()))
        .exits(3)
        .says("the agent spoke again while we");
    assert_eq!(
        json!([run.grade("slow-0")["verdict"], run.grade("mute-0")["verdict"]]),
        json!(["error", "ungraded"])
    );
    assert!(
        run.calls()[1]["audio"]["speak_ms"].as_f64() > Some(2900.0)
            && player.requests()[1].heard().contains(PHRASES[QUESTION])
    );
}

#[test]
fn under_load_speech_is_made_before_and_only_a_sample_is_recognised_after() {
    let services = speech_services();
    let checks = "checks = [{ name = 'asks', kind = 'says', matches = 'go on' }, { name = 'quick', kind = 'latency', max = '5s' }]";
    let project = sandbox(&services, answering).scenario(
        "a",
        format!("goal = 'Chat.'\nscript = ['I am {{{{ caller.name }}}}']\n{checks}"),
    );
    let player = Server::model(|_| Reply::say("That is all [END_CALL]"));
    let first = project.run(&format!("--set caller.url={}", player.url())).exits(0);
    let before = services.requests().len();
    let run = project.run(&format!("--calls 20 --concurrency 20 --caller replay:{} --set speech.pool=3 --set speech.keep=2", first.folder)).exits(0);
    let paths: String = services.requests()[before..]
        .iter()
        .map(|request| if request.target.ends_with("speech") { 's' } else { 'r' })
        .collect();
    // The preflight tries both. Then come three names and a last line in one or two voices, and the two turns of two calls.
    assert!(["rssssrrrr", "rsssssrrrr"].contains(&paths.trim_start_matches('s')), "{paths}");
    let summary = run.summary();
    assert_eq!(
        json!([
            summary["voice"]["calls_kept"],
            summary["voice"]["raw_ms"]["count"],
            summary["checks"][0]["pass"],
            summary["checks"][0]["n/a"]
        ]),
        json!([2, 40, 2, 18])
    );
    let calls = run.calls();
    assert_eq!(
        json!([column(&calls[1], "caller", "text")[1], column(&calls[1], "agent", "text")]),
        json!(["That is all", [null, null]])
    );
    assert!(calls[1]["caller"] == calls[4]["caller"] && calls[1]["caller"] != calls[2]["caller"]);
    assert_eq!(
        project.ringers(&format!("grade {} --json", run.folder)).json()["checks"],
        summary["checks"]
    );
}

#[test]
fn last_words_before_a_hang_up_are_heard_and_silence_or_a_bad_frame_is_the_agents_fault() {
    let project = sandbox(&speech_services(), |phone| {
        let id = phone.start["customParameters"]["ringers_call"].as_str()?.to_owned();
        phone.hear_line(100)?;
        match &id[13..] {
            "bye-0" => return phone.say(NUMBER, 600),
            "odd-0" => phone.send(json!({"event": "media", "media": {"payload": "!"}}))?,
            _ => phone.hiss = 500,
        }
        phone.until_hung_up()
    });
    let run = project.scenarios(["bye", "mute", "odd"], "script = ['one', 'two']");
    let calls = run.run("--set agent.timeout=2s").exits(1).says("not base64").calls();
    assert_eq!(
        calls
            .iter()
            .map(|call| json!([call["end"], column(call, "agent", "text")]))
            .collect::<Value>(),
        json!([
            ["agent_hung_up", [PHRASES[NUMBER]]],
            ["agent_timeout", [""]],
            ["agent_error", [""]]
        ])
    );
}

#[test]
fn a_missing_service_or_a_bad_file_stops_the_run_before_any_call() {
    let settings = format!(
        "[agent]\nprotocol = 'media-streams'\nurl = 'ws://{}'\n{SANDBOXED}",
        Phone::serve(answering)
    );
    let project = Project::empty().with("ringers.toml", settings).scenario("a", "goal = 'Chat.'");
    project.run("").exits(2).says("add [speech.speak]");
    let broken = Server::new(|_| Reply::http(200, "", "ID3 not a wav"));
    let speak = format!("--set speech.speak.url={}", broken.url());
    project.run(&speak).exits(2).says("add [speech.listen]");
    project.write("scenarios/a.toml", "script = ['Hi']");
    project.run(&speak).exits(3).says("not a WAV file");
    project.write("quiet.wav", wav(8000, std::iter::repeat_n(0, 800)));
    project.write(
        "scenarios/a.toml",
        "script = [{ audio = 'quiet.wav', say = 'x' }, { press = 'one' }]",
    );
    project.ringers("check").exits(2).says("it holds no sound").says("these are not keys");
}
