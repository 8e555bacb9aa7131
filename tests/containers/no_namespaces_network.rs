//! The private network of a turn that has no network namespace.

use crate::support::*;

const PRELUDE: &str = "import errno, os, socket, urllib.request
def failure(attempt):
    try: attempt()
    except OSError as error: return errno.errorcode[error.errno]
";

#[test]
fn only_the_proxy_and_allowed_services_can_be_dialled() {
    let (world, port) = (World::new("").contained(), serve_text("served"));
    let refused = format!(
        "{PRELUDE}service = ('127.0.0.1', {port})
assert failure(lambda: socket.create_connection(service)) == 'ECONNREFUSED'
assert failure(lambda: socket.socket().sendto(b'x', socket.MSG_FASTOPEN, service)) == 'ENOTSUP'
assert failure(lambda: socket.socket(type=socket.SOCK_DGRAM)) == 'EPROTONOSUPPORT'
assert failure(lambda: socket.socket(proto=262)) == 'EPROTONOSUPPORT'
assert socket.socket().getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16) == b'lo\\0'
"
    );
    world.python("--no-net", &refused);
    let through_proxy = format!(
        "proxy = socket.create_connection(('127.0.0.1', int(os.environ['HTTP_PROXY'].split(':')[2])))
proxy.sendall(b'GET http://localhost:{port}/ HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n')
status = proxy.makefile().readline().split()[1]
"
    );
    let turn = world.python("--policy everyday", &format!("{refused}{through_proxy}assert status == '403'"));
    assert_eq!(listed(&turn["refused_hosts"], ""), format!("localhost:{port}"));

    world.json(&format!("allow localhost:{port}"));
    let direct = format!("assert urllib.request.urlopen('http://localhost:{port}').read() == b'served'");
    let turn = world.python("--policy everyday", &format!("{PRELUDE}{through_proxy}assert status == '200'\n{direct}"));
    assert_eq!(listed(&turn["reached_hosts"], ""), format!("localhost:{port}"));
    world.python("", &format!("{PRELUDE}{direct}"));
}

#[test]
fn a_turn_reaches_its_own_server_on_a_port_that_it_found_free() {
    let program =
        "finder = socket.socket(); finder.bind(('127.0.0.1', 0)); address = finder.getsockname(); finder.close()
server = socket.socket(); server.bind(address); server.listen()
client = socket.create_connection(address); client.send(b'x')
assert server.accept()[0].recv(1) == b'x'
server.close()
assert failure(lambda: socket.create_connection(address)) == 'ECONNREFUSED'";
    World::new("").contained().python("--no-net", &format!("{PRELUDE}{program}"));
}
