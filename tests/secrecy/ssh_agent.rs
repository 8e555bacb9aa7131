//! The relay to the person's `ssh-agent`.

use super::*;

#[test]
fn a_turn_signs_with_the_agents_key_only_on_request_and_cannot_change_the_agent() {
    let world = World::new("mkdir ../.ssh; ssh-keygen -qt ed25519 -N '' -C mine -f ../.ssh/id_ed25519");
    world.configure("[policies.signing]\nbase = 'everyday'\nssh_agent = true");
    world.write(
        "try",
        "ssh-add -L | cut -d' ' -f3; ssh-add -T ~/.ssh/id_ed25519.pub && echo signed
        ssh-add -D || echo kept; test -e ~/.ssh/id_ed25519 || echo hidden",
    );
    let said = world.sh("ssh-agent sh -ec 'ssh-add -q ~/.ssh/id_ed25519
        for policy in everyday signing; do echo $($NS run --policy $policy -- sh try 2>/dev/null); done
        ssh-add -L | wc -l'");
    assert_eq!(said, "kept hidden\nmine signed kept hidden\n1\n");
}
