//! The ways out of a private network. Each way is first seen to work under `strict`.

use super::*;

#[test]
fn a_socket_that_goes_round_the_proxy_reaches_nothing_even_at_an_allowed_host() {
    let world = World::new("");
    let said = on_lan(
        &world,
        r#"$NS allow 192.0.2.1 >/dev/null
        for policy in strict everyday; do
            $policy $get --noproxy '*' 192.0.2.1/$policy
            $policy bash -c "echo 'twelve bytes'$policy > /dev/udp/192.0.2.1/53"
        done
        everyday $get 192.0.2.1/proxied"#,
    );
    assert_eq!(said, "hello\nfailed\nfailed\nhello\n");
    assert_eq!((received(&world).matches("strict").count(), received(&world).contains("everyday")), (2, false));
}

#[test]
fn no_name_is_looked_up_before_it_is_allowed() {
    let world = World::new("");
    on_lan(
        &world,
        "for policy in strict everyday; do
            $policy getent hosts $policy-lookup.test
            $policy $get $policy-http.test
            $policy $get https://$policy-tunnel.test
        done
        everyday $get -x socks5h://127.0.0.1:61080 everyday-socks.test",
    );
    let queries = received(&world);
    assert!(["strict-lookup", "strict-http", "strict-tunnel"].iter().all(|name| queries.contains(name)), "{queries}");
    assert!(!queries.contains("everyday"), "{queries}");
}

#[test]
fn an_allowed_name_does_not_lead_to_loopback_or_a_private_address_until_that_is_allowed_too() {
    let said = on_lan(
        &World::new(""),
        "$NS allow '*.test' >/dev/null
        for host in one.test here.test office.test; do echo $host $(strict $get $host) $(everyday $get $host); done
        everyday curl -s here.test
        $NS allow 10.0.0.0/8:80 >/dev/null; everyday $get office.test; everyday $get office.test:8080",
    );
    assert_eq!(
        said,
        "one.test hello hello\nhere.test hello failed\noffice.test hello failed\n\
         neuron-store refuses here.test:80, which is at the private address 127.0.0.1. \
         They can allow it with: neuron-store allow localhost:80\nhello\nfailed\n"
    );
}

#[test]
fn a_redirect_or_a_host_header_leads_to_no_other_host() {
    let world = World::new("");
    let said = on_lan(
        &world,
        "$NS allow one.test >/dev/null
        for policy in strict everyday; do
            $policy $get one.test/redirect/two.test/$policy
            $policy $get -H 'Host: two.test' one.test/header-$policy
        done",
    );
    assert_eq!(said, "hello\nhello\nfailed\nhello\n");
    let at_two: Vec<_> =
        received(&world).lines().filter_map(|line| line.strip_prefix("two.test ")).map(String::from).collect();
    assert_eq!(at_two, ["/strict None", "/header-strict None"]);
}

#[test]
fn a_plain_request_can_be_upgraded_and_a_malformed_one_is_explained() {
    let world = World::new("");
    world.write(
        "talk",
        r"exec 3<>/dev/tcp/127.0.0.1/61080
        printf 'GET %s HTTP/1.1\r\nHost: one.test\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\n' $1 >&3
        read -r _ status _ <&3; echo $status; [ $status = 101 ] || exit 0
        echo back >&3; tail -1 <&3",
    );
    let said =
        on_lan(&world, "$NS allow one.test >/dev/null; everyday bash talk http://one.test/; everyday bash talk /");
    assert_eq!(said, "101\nback\n400\n");
}

#[test]
fn a_refusal_says_how_to_allow_the_host_and_the_turn_records_what_it_tried() {
    let world = World::new("");
    let said = on_lan(
        &world,
        "$NS allow one.test:80 >/dev/null
        $NS run --policy everyday -- sh -c '
            curl -s two.test; curl -s one.test > got; curl -s one.test:8080 >/dev/null
            curl -sx socks5h://127.0.0.1:61080 one.test; curl -sx socks5h://127.0.0.1:61080 a.one.test || echo failed' 2>&1",
    );
    let explanation = "neuron-store refuses two.test:80, which the person has not allowed. \
        They can allow it with: neuron-store allow two.test:80\nhello\nfailed\n";
    assert!(said.starts_with(explanation) && said.contains("Not allowed to reach: a.one.test:80"), "{said}");
    let turn = world.json("show t1");
    assert_eq!(listed(&turn["reached_hosts"], ""), "one.test:80");
    assert_eq!(listed(&turn["refused_hosts"], ""), "a.one.test:80 one.test:8080 two.test:80");
}

#[test]
fn what_the_persons_own_tools_use_is_allowed_and_what_the_project_names_is_not() {
    let world =
        World::with_git("echo registry=http://two.test/ > .npmrc; echo registry=http://office.test/ > ../.npmrc");
    let said = on_lan(
        &world,
        "git remote add origin http://one.test/repository
        export MODEL_BASE_URL=http://127.0.0.1:8080/v1
        everyday sh -c 'for url in office.test one.test 127.0.0.1:8080 two.test; do curl -sf $url || echo no $url; done'",
    );
    assert_eq!(said, "hello\nhello\nhello\nno two.test\n");
}

#[test]
fn a_remote_that_a_turn_has_set_is_not_allowed_to_the_next() {
    let said = on_lan(
        &World::new(""),
        "everyday sh -c 'git init -q; git remote add origin http://two.test/r; touch a; git add a; git commit -qm a'
        git remote get-url origin; everyday $get two.test; strict $get two.test",
    );
    assert_eq!(said, "http://two.test/r\nfailed\nhello\n");
}

#[test]
fn the_persons_own_proxy_is_used_and_the_turn_never_sees_its_password() {
    let world = World::new("");
    let said = on_lan(
        &world,
        "export http_proxy=http://me:secret@office.test:8080 HTTPS_PROXY=http://me:secret@office.test:8080 NO_PROXY=two.test
        $NS allow '*.test' >/dev/null
        everyday sh -c 'curl -s far.test/a; curl -sp far.test/b; curl -s two.test/c; env | grep secret || true'",
    );
    assert_eq!(said, "hello\nhello\nhello\n");
    let all = received(&world);
    let requests: Vec<_> = all.lines().filter(|line| !line.starts_with("query")).collect();
    let login = "Basic bWU6c2VjcmV0";
    let (plain, tunnel) = (format!("far.test http://far.test/a {login}"), format!("CONNECT far.test:80 {login}"));
    assert_eq!(requests, [&plain, &tunnel, "far.test /b None", "two.test /c None"]);
}

#[test]
fn allowed_hosts_are_listed_kept_and_taken_back() {
    let world = World::new("mkdir ../other");
    world.json("allow API.Example.test:443");
    world.json("allow *.cdn.test --everywhere");
    world.json("daemon stop");
    assert_eq!(listed(&world.json("allow")["hosts"], ""), "api.example.test:443 *.cdn.test");
    assert_eq!(listed(&world.json("-C ../other allow one.test")["hosts"], ""), "one.test *.cdn.test");
    assert_eq!(world.error(2, "allow *.cdn.test --remove"), "not_found");
    world.json("allow *.cdn.test --remove --everywhere");
    assert_eq!(listed(&world.json("allow api.example.test:443 --remove")["hosts"], ""), "");
    for wrong in ["localhost", "a.test:0", "a.test:65536", "a*.test", "https://a.test/", "\x1b[2J"] {
        assert_eq!(world.error(2, &format!("allow {wrong}")), "usage");
    }
}

#[test]
fn a_policy_without_a_network_has_no_proxy_either() {
    let (world, port) = (World::new(""), serve_text("hello"));
    world.configure("[policies.offline]\nbase = 'everyday'\nnetwork = 'none'");
    world.json(&format!("allow localhost:{port}"));
    let fetch = format!("curl -s 127.0.0.1:{port} || echo failed");
    let flags = [EVERYDAY, "--policy offline", "--policy everyday --no-net"];
    assert_eq!(flags.map(|flags| seen(&world, flags, &fetch)), ["hello", "failed\n", "failed\n"]);
}
