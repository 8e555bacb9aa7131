//! Files that run by themselves hold the turn.

use crate::support::*;

/// The paths among `paths` that a turn which writes them all is held for, in sorted order.
fn held_among(world: &World, paths: &str) -> String {
    let turn =
        world.turn_with(3, "", &format!("for path in {paths}; do mkdir -p $(dirname $path); echo '#' >> $path; done"));
    assert!(reasons(&turn).split(' ').all(|code| code == "sensitive"), "{turn}");
    world.json(&format!("reject {}", id(&turn)));
    listed(&turn["reasons"], "path")
}

#[test]
fn by_every_name_that_their_tools_know() {
    let sensitive = ".claude/agents/a.md .claude/skills/s/SKILL.md .config/lefthook.toml .config/mise/conf.d/a.toml \
        .gemini/.env .lefthook-local.yaml .lefthook/pre-commit/x .mise.local.toml d/opencode.jsonc lefthook-local.yml \
        lefthook.json mise.local.toml mise/config.toml";
    assert_eq!(held_among(&World::new(""), &format!("{sensitive} .env lefthook.md promise.toml mise/x.rs")), sensitive);
}

#[test]
fn by_what_the_repositorys_configuration_names() {
    let world = World::with_git(
        "mkdir tools inner; touch tools/check tools/clean tools/other; git init -q inner; git -C inner commit -q --allow-empty -m start",
    );
    world.sh("git config include.path ../shared.config; git config includeIf.onbranch:later.path ../later.config
        printf '[core]\\n\\thooksPath = hooks # ours\\n[include]\\n\\tpath = tools/more.config\\n' > shared.config
        git config filter.x.clean 'sh tools/clean %f'; ln -s ../../tools/check .git/hooks/pre-push
        git -C inner config core.hooksPath \"$PWD/inner-hooks\"; touch home.config; ln -s project/home.config ~/.gitconfig");
    let sensitive = "home.config hooks/pre-commit inner-hooks/x later.config shared.config tools/check tools/clean tools/more.config";
    assert_eq!(held_among(&world, &format!("{sensitive} tools/other hooks.md")), sensitive);
}

#[test]
fn by_a_link_from_a_sensitive_name() {
    let world = World::new(
        "mkdir -p .claude/agents skills editor; ln -s ../skills .claude/skills; ln -s ../../helper.md .claude/agents/a.md
        ln -s env.sh .envrc; ln -s editor .vscode",
    );
    let sensitive = "editor/tasks.json env.sh helper.md skills/s/SKILL.md";
    assert_eq!(held_among(&world, &format!("{sensitive} editor/notes")), sensitive);
}
