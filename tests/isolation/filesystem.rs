//! What programs expect of a disk. `make conformance` runs the large outside suites.

use crate::support::*;

#[test]
fn inodes_links_renames_and_open_files() {
    let world = World::new("echo a > a; mkdir d; echo x > d/x");
    world.python(
        "--yes",
        r#"import os
inode = os.stat("a").st_ino
open("a", "a").write("more\n"); os.link("a", "b"); os.rename("a", "c")
assert os.stat("b").st_ino == os.stat("c").st_ino == inode and os.stat("b").st_nlink == 2
held = os.open("d/x", os.O_WRONLY | os.O_APPEND); os.rename("d", "e"); os.write(held, b"late\n")
gone = os.open("gone", os.O_RDWR | os.O_CREAT); os.unlink("gone"); os.write(gone, b"still")
assert os.pread(gone, 5, 0) == b"still" and os.fstat(gone).st_nlink == 0
nameless = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o644); os.write(nameless, b"named\n")
os.link(f"/proc/self/fd/{nameless}", "t", src_dir_fd=nameless, follow_symlinks=True)
assert os.stat("t").st_nlink == 1"#,
    );
    assert_eq!(world.sh("cat b c e/x t; ls; stat -c %h b"), "a\nmore\na\nmore\nx\nlate\nnamed\nb\nc\ne\nt\n1\n");
}

#[test]
fn a_shared_mapping_is_coherent_and_captured_without_a_flush() {
    let world = World::new("head -c 9000 /dev/zero | tr '\\0' x > a");
    world.python(
        "",
        r#"import mmap, os
f = os.open("a", os.O_RDWR); m = mmap.mmap(f, 0); os.close(f)
if os.fork() == 0: m[10:12] = b"hi"; os._exit(0)
os.wait(); assert open("a", "rb").read()[10:12] == b"hi"
m[5000:5002] = b"ok"; os._exit(0)"#,
    );
    assert_eq!(world.read("a").replace('x', ""), "hiok");
}

#[test]
fn locks_sockets_fifos_attributes_holes_and_events_work() {
    let turn = World::new("echo a > a").python(
        "",
        r#"import ctypes, errno, fcntl, os, socket
for lock in (fcntl.flock, fcntl.lockf):
    mine = open("a", "r+"); lock(mine, fcntl.LOCK_EX)
    if os.fork() == 0:
        try: lock(open("a", "r+"), fcntl.LOCK_EX | fcntl.LOCK_NB); os._exit(1)
        except BlockingIOError: os._exit(0)
    assert os.wait()[1] == 0; mine.close()

server = socket.socket(socket.AF_UNIX); server.bind("s"); server.listen()
client = socket.socket(socket.AF_UNIX); client.connect("s"); client.send(b"hi"); assert server.accept()[0].recv(2) == b"hi"
os.mkfifo("p"); pipe = os.open("p", os.O_RDWR); os.write(pipe, b"hi"); assert os.read(pipe, 2) == b"hi"

os.setxattr("a", "user.k", b"v"); assert (os.getxattr("a", "user.k"), os.listxattr("a")) == (b"v", ["user.k"])
os.removexattr("a", "user.k"); assert os.listxattr("a") == []

sparse = os.open("sparse", os.O_RDWR | os.O_CREAT); os.pwrite(sparse, b"end", 1 << 28)
assert os.lseek(sparse, 0, os.SEEK_DATA) == 1 << 28 and os.pread(sparse, 2, 12345) == b"\0\0"
assert os.fstat(sparse).st_blocks < 1000
os.ftruncate(sparse, 0); os.posix_fallocate(sparse, 0, 10000); assert os.fstat(sparse).st_size == 10000; os.unlink("sparse")
assert os.statvfs(".").f_bavail > 0 and os.statvfs(".").f_namemax == 255

libc = ctypes.CDLL(None); events = libc.inotify_init(); libc.inotify_add_watch(events, b".", 0x100)
open("watched", "w").close(); assert b"watched" in os.read(events, 100); os.unlink("watched")"#,
    );
    assert_eq!(turn["state"], "no_change");
}

#[test]
fn a_listing_gives_each_lasting_name_once_while_the_directory_changes() {
    let world = World::new(
        "echo borrowed > .gitignore; for d in tracked borrowed; do mkdir $d; (cd $d; seq 3000 | xargs touch); done",
    );
    world.python(
        "--review",
        r#"import os
for directory in ("tracked", "borrowed"):
    seen = []
    for entry in os.scandir(directory):
        if entry.name.isdigit():
            seen.append(int(entry.name)); os.rename(entry.path, entry.path + "-new")
    assert sorted(seen) == list(range(1, 3001)) and len(os.listdir(directory)) == 3000"#,
    );
}

#[test]
fn files_keep_the_persons_times_and_new_ones_agree_with_the_clock_outside() {
    let world = World::new("touch -d @1000000000.5 old");
    world.python(
        "",
        r#"import os, time
assert os.stat("old").st_mtime == 1000000000.5
last = 0
for n in range(300):
    before = time.clock_gettime_ns(5); open("new", "w").write(str(n)); now = os.stat("new").st_mtime_ns
    open(os.environ["TMPDIR"] + "/later", "w").write("x")
    assert max(last, before) <= now <= os.stat(os.environ["TMPDIR"] + "/later").st_mtime_ns; last = now"#,
    );
}

#[test]
fn a_small_write_to_a_large_file_copies_nothing() {
    let world = World::new("head -c 32M /dev/urandom > big; cp big ../expected");
    let write = "printf hello | dd of=big bs=1 seek=20000000 conv=notrunc 2>/dev/null";
    let turn = world.paused("--yes", write, "");
    assert!(world.sh("du -sk $NEURON_STORE_HOME/views | cut -f1").trim().parse::<u32>().unwrap() < 100);
    turn.resume(0);
    world.sh(&format!("{}; cmp big ../expected", write.replace("big", "../expected")));
}
