//! What all commands share: formats, exit status and pipes.

use crate::harness::{PROGRAM, Sandbox};

#[test]
fn every_format_shows_the_same_result() {
    let sandbox = Sandbox::new();
    sandbox.write("cache/graphs/index", "12345");
    assert_eq!(sandbox.run(["cache", "--format", "json"]).ok().json()[0]["bytes"], 5);
    let folder = sandbox.path("cache").join("graphs").display().to_string();
    assert!(sandbox.run(["--format", "csv", "cache"]).ok().stdout.starts_with(&format!("folder,size\n{folder},5 B\n")));
    assert!(
        sandbox.run(["cache", "--format", "TSV"]).ok().stdout.starts_with(&format!("folder\tsize\n{folder}\t5 B\n"))
    );
    assert!(sandbox.run(["cache"]).ok().stdout.contains("5 B"));
}

#[test]
fn clearing_the_cache_spares_what_kglm_didnt_write() {
    let sandbox = Sandbox::new();
    sandbox.write("cache/data/mine.txt", "123");
    sandbox.write("edges.tsv", "source\trelation\ttarget\na\tknows\tb\n");
    sandbox.run(["index", "--graph", "edges.tsv"]).ok();
    let bytes =
        |args: &[&str]| sandbox.run(["cache", "--format=json"].iter().chain(args)).ok().json()[0]["bytes"].as_u64();
    assert!(bytes(&["--clear", "servers"]) > Some(3) && bytes(&["--clear"]) == Some(3));
}

#[test]
fn every_help_has_an_example_and_the_short_one_no_paper() {
    let sandbox = Sandbox::new();
    let mut waiting = vec![Vec::<String>::new()];
    while let Some(words) = waiting.pop() {
        let help = sandbox.run(words.iter().map(String::as_str).chain(["-h"])).ok().stdout;
        assert!(help.contains("\nExample") && !help.contains("paper"), "{help}");
        let listed = help.split("Commands:\n").skip(1).flat_map(str::lines).take_while(|line| !line.is_empty());
        let names = listed
            .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
            .filter(|name| !["", "help"].contains(name));
        waiting.extend(names.map(|name| [&words[..], &[name.to_owned()]].concat()));
    }
    assert!(sandbox.run(["completions", "bash"]).ok().stdout.contains("discover"));
}

#[test]
fn an_error_is_one_message_and_status_two() {
    let sandbox = Sandbox::new();
    sandbox.write("cache", "a file where the folder should be");
    assert!(sandbox.run(["cache"]).error().contains("set KGLM_CACHE"));
    assert!(sandbox.run(["cache", "--threads", "0"]).error().contains("--threads"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = std::process::Command::new(PROGRAM);
    let output =
        command.args(["completions", "bash"]).env("KGLM_CACHE", sandbox.path("cache")).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
