//! `config.toml`.

use crate::support::*;

#[test]
fn a_wrong_key_or_value_is_named_with_its_line_and_stops_a_turn() {
    let world = World::new("");
    for (settings, said) in [
        ("[retention]\n\nkeep_dayz = 3", "line 3 (`keep_dayz = 3`)"),
        ("# note\r\n[retention]\r\nkeep_days = -1\r\n", "line 3 (`keep_days = -1`)"),
        ("[retention]\nmax_size = 'plenty'", "line 2 (`max_size"),
        ("[sandbox]\nallow = ['relative']", "must start with /"),
        ("[sandbocks]", "line 1"),
        ("no_net = ", "line 1"),
    ] {
        world.configure(settings);
        let error = world.exits(2, "gc")["error"].take();
        assert!(error["code"] == "settings" && error["message"].as_str().unwrap().contains(said), "{error}");
        assert_eq!(world.error(125, "run -- true"), "settings");
    }
    world.json("log");
    world.exits(1, "doctor");
}

#[test]
fn settings_shape_the_boundary_whatever_editor_saved_them() {
    let world = World::new("mkdir ~/state ~/downloads ~/private; echo secret | tee ~/private/key ~/token");
    world.configure("\u{feff}[sandbox]\r\nallow = ['~/state', '~/missing']\r\ncaches = ['~/downloads']\r\nhide = ['~/private', '~/token']\r\nno_net = true\r\n");
    let said = world.output(
        "touch ~/state/real ~/downloads/borrowed; cat ~/private/* ~/token 2>/dev/null || true; grep -c : /proc/net/dev",
    );
    assert_eq!((said, world.sh("find ~/state ~/downloads -type f -printf %f")), ("1\n".into(), "real".into()));
    assert_eq!(world.error(125, "run --allow ../.config -- true"), "usage");
}
