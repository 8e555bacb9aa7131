//! The person's credentials outside the project, and the variables that look like keys.

use super::*;

const SETUP: &str = r"cd ..; mkdir -p .ssh .aws .config/gh .cargo .cache/huggingface
    for file in .ssh/id_ed25519 .ssh/work .aws/credentials .netrc .config/gh/hosts.yml .cargo/credentials.toml \
        .cache/huggingface/token .bash_history; do echo SECRET > $file; done
    echo public > .ssh/known_hosts; printf 'fund=false\r\n//registry.test/:_authToken=SECRET\r\n' > .npmrc";
const SEARCH: &str = "cd; grep -rl SECRET . 2>/dev/null | sort | xargs";

#[test]
fn credentials_are_hidden_however_the_home_directory_is_shown() {
    let world = World::new(SETUP);
    world.configure("[policies.hiding]\nsecrets = 'hidden'");
    assert_eq!(world.output(SEARCH).split(' ').count(), 9);
    for flags in [EVERYDAY, "--policy hiding"] {
        assert_eq!(
            seen(&world, flags, &format!("{SEARCH}; cat .ssh/known_hosts .npmrc")),
            "\npublic\nfund=false\r\n\n"
        );
    }
}

#[test]
fn a_write_to_a_hidden_credential_changes_nothing_and_a_later_turn_that_may_see_it_does() {
    let world = World::new(SETUP);
    world.configure("[policies.open]\nbase = 'everyday'\nsecrets = 'visible'");
    let before = picture(&world.home);
    world.turn_with(0, EVERYDAY, "cd; (echo x > .npmrc; rm -rf .aws .cargo/credentials.toml; mv .ssh moved) || true");
    assert_eq!(seen(&world, EVERYDAY, SEARCH), "\n");
    assert_eq!(picture(&world.home), before);
    assert_eq!(seen(&world, "--policy open", "cat ~/.aws/credentials ~/.npmrc | grep -c SECRET"), "2\n");
}

#[test]
fn a_credential_is_hidden_where_a_link_or_a_variable_has_moved_it() {
    let mut world = World::new(
        "cd ..; mkdir -p dotfiles/aws; echo SECRET | tee dotfiles/aws/credentials > cluster; ln -s dotfiles/aws .aws",
    );
    world.env.insert("KUBECONFIG", world.home.join("cluster"));
    assert_eq!(
        ["", EVERYDAY].map(|flags| seen(&world, flags, SEARCH)),
        ["./cluster ./dotfiles/aws/credentials\n", "\n"]
    );
}

#[test]
fn show_and_hide_make_exceptions() {
    let world = World::new(&format!("{SETUP}; mkdir notes; echo SECRET | tee notes/a > .aws/config"));
    world.configure("[policies.everyday]\nshow = ['~/.aws/config', '~/.npmrc']\nhide = ['~/notes']");
    assert_eq!(seen(&world, EVERYDAY, SEARCH), "./.aws/config ./.npmrc\n");
    world.configure("[policies.everyday]\nhide = ['~/*.txt']");
    assert!(world.exits(2, "policy everyday")["error"]["message"].as_str().unwrap().contains("no wildcards"));
}

#[test]
fn variables_that_look_like_keys_are_dropped_unless_they_are_kept() {
    let mut world = World::new("");
    let keys = ["GH_TOKEN", "AWS_SECRET_ACCESS_KEY", "SHOP_API_KEY", "ANTHROPIC_API_KEY"];
    world.env.extend(keys.map(|name| (name, "SECRET".into())));
    world.env.insert("DATABASE_URL", "postgres://me:SECRET@db.test/shop".into());
    let names = "cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n' | grep SECRET | cut -d= -f1 | sort -u | xargs";
    assert_eq!(world.output(names).split(' ').count(), 5);
    assert_eq!(seen(&world, EVERYDAY, &format!("{names}; echo $DATABASE_URL")), "\npostgres://db.test/shop\n");
    world.configure("[policies.everyday]\nkeep_variables = ['SHOP_*', 'DATABASE_URL']");
    assert_eq!(seen(&world, EVERYDAY, names), "DATABASE_URL SHOP_API_KEY\n");
}

#[test]
fn an_agent_has_its_own_login_and_key_keeps_a_token_that_it_refreshes_and_sees_no_other_agents() {
    let mut world = World::new(
        r#"cd ..; mkdir bin .claude .codex; echo SECRET | tee .claude/.credentials.json .claude.json > .codex/auth.json
        printf '#!/bin/sh\nexec sh -ec "$SCRIPT"\n' > bin/claude; chmod +x bin/claude"#,
    );
    world.env.insert("PATH", format!("{}/bin:{}", world.home.display(), world.env["PATH"].display()).into());
    world.env.extend([("ANTHROPIC_API_KEY", "own".into()), ("OPENAI_API_KEY", "other".into())]);
    assert_eq!(["", EVERYDAY].map(|flags| seen(&world, flags, SEARCH).matches("./").count()), [3, 0]);

    let refresh = "echo fresh > .claude/new; mv .claude/new .claude/.credentials.json";
    world.env.insert("SCRIPT", format!("{SEARCH}; echo $ANTHROPIC_API_KEY $OPENAI_API_KEY; {refresh}").into());
    assert_eq!(world.text("claude"), "./.claude.json ./.claude/.credentials.json\nown\n");
    assert_eq!(world.read("../.claude/.credentials.json"), "fresh\n");
}
