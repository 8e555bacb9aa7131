//! Whichever way a turn is captured or looked at, it has every page that was written through a memory mapping.

use std::io::Read;
use std::process::Stdio;

use serde_json::json;

use crate::support::*;

/// Every other page of 16 MiB. The kernel cannot join these into a few large writes.
const MARKS: usize = 2048;

/// Marks the pages of `db`, runs the Python statement in its argument, prints a line and lives on. It keeps no
/// descriptor and starts no program, because closing a descriptor would flush the pages.
const MAPPER: &str = "import ctypes, mmap, os, signal, sys, threading, time
libc, size = ctypes.CDLL(None), ctypes.c_size_t(16 << 20)
libc.mmap.restype = ctypes.POINTER(ctypes.c_byte)
fd = os.open('mapped', os.O_RDWR | os.O_CREAT, 0o644); os.ftruncate(fd, size.value); os.link('mapped', 'db')
pages = libc.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, fd, ctypes.c_long(0)); os.close(fd)
for at in range(0, size.value, 8192): pages[at] = 1
def live():
    print(flush=True); signal.pause()
def outlive_first_thread():
    while open('/proc/self/maps').read(): time.sleep(0.001)
    live()
exec(sys.argv[1]); live()";

fn world() -> World {
    let world = World::with_agent("");
    world.write("../mapper.py", MAPPER);
    world
}

/// A command that returns once a mapper in the background has run `statement`.
fn start_mapper(statement: &str) -> String {
    format!("mkfifo $TMPDIR/marked; (python3 ~/mapper.py '{statement}' > $TMPDIR/marked &); read _ < $TMPDIR/marked")
}

fn captured_marks(world: &World) -> usize {
    world.sh(r"$NS export t1.result ~/result > /dev/null; chmod u+r ~/result/db; tr -d '\0' < ~/result/db").len()
}

#[test]
fn a_checkpoint_has_every_page_whatever_became_of_the_mapping() {
    for statement in [
        "pass",
        r#"os.unlink("mapped")"#,
        r#"os.chmod("db", 0o200)"#,
        "libc.mprotect(pages, size, mmap.PROT_READ)",
        "libc.munmap(pages, size)",
        // PR_SET_DUMPABLE, with which a process forbids debugging.
        "libc.prctl(4, 0, 0, 0, 0)",
        "threading.Thread(target=outlive_first_thread).start(); libc.pthread_exit(0)",
    ] {
        let world = world();
        let script = format!("{}; neuron-store checkpoint || test $? = 3; exit 7", start_mapper(statement));
        World::finish(world.command(binary()).args(["shell", "--review", "--", "sh", "-ec", &script]), 7);
        assert_eq!(captured_marks(&world), MARKS, "{statement}");
    }
}

#[test]
fn the_end_of_a_command_has_every_page_of_a_process_that_it_kills() {
    let world = world();
    world.turn_with(0, "--yes", &start_mapper("pass"));
    assert_eq!(captured_marks(&world), MARKS);
}

#[test]
fn the_end_of_an_answer_has_every_page() {
    let world = world();
    let mut agent = world.agent("--yes");
    assert!(agent.prompt(&start_mapper("pass")).contains("t1 applied"));
    assert_eq!(captured_marks(&world), MARKS);
}

#[test]
fn a_check_sees_the_pages_that_were_written_before_it() {
    let world = world();
    let mut agent = world.agent("--yes");
    agent.start("map");
    agent.sh(&start_mapper("pass"));
    // Pages that arrived late would look like changes that the check has made.
    assert_eq!(agent.tool("check", json!({ "command": ["sync", "db"] }))["changed_files"], false);
}

#[test]
fn a_workspace_has_every_page_of_a_process_outside_any_sandbox() {
    for ending in ["capture", "discard", "turn.end"] {
        let world = world();
        let view = world.json("workspace open")["path"].take();
        let mut command = world.command("python3");
        command.arg(world.home.join("mapper.py")).arg("pass").current_dir(view.as_str().unwrap());
        let mut mapper = command.stdout(Stdio::piped()).spawn().unwrap();
        mapper.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        match ending {
            "capture" => world.json("workspace capture t1 --yes"),
            "discard" => world.json("workspace discard t1"),
            method => world.rpc().here(method, json!({ "turn": "t1", "include": [] })),
        };
        mapper.kill().and_then(|()| mapper.wait()).unwrap();
        assert_eq!(captured_marks(&world), MARKS, "{ending}");
    }
}
