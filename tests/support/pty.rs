//! An interactive shell on a terminal of its own, to type into and read from.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use super::{PATIENCE, World, checked};

pub struct Terminal {
    keyboard: File,
    shell: Child,
    unread: String,
}

impl Terminal {
    pub fn open(world: &World) -> Self {
        let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        unlockpt(&keyboard).unwrap();
        let name = ptsname(&keyboard, Vec::new()).unwrap();
        let screen =
            || rustix::fs::open(&name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap();
        let mut command = world.command("setsid");
        command.args(["--ctty", "bash", "--norc", "--noediting", "-i"]).env("PS1", "outer> ").env("TERM", "xterm");
        let shell = command.stdin(screen()).stdout(screen()).stderr(screen()).spawn().unwrap();
        let mut terminal = Self { keyboard: keyboard.into(), shell, unread: String::new() };
        terminal.expect("outer> ");
        terminal.enter("stty -echo").expect("outer> ");
        terminal
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn enter(&mut self, line: &str) -> &mut Self {
        self.press(checked(line)).press("\n")
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        tcsetwinsize(&self.keyboard, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    }

    /// Waits for `text`, and returns all that was shown up to its end.
    pub fn expect(&mut self, text: &str) -> String {
        loop {
            if let Some(at) = self.unread.find(text) {
                return self.unread.drain(..at + text.len()).collect();
            }
            let ready =
                poll(&mut [PollFd::new(&self.keyboard, PollFlags::IN)], Some(&PATIENCE.try_into().unwrap())).unwrap();
            let mut piece = [0; 4096];
            let len = if ready == 0 { 0 } else { self.keyboard.read(&mut piece).unwrap_or(0) };
            assert!(len > 0, "never saw {text:?} in {:?}", self.unread);
            self.unread += &String::from_utf8_lossy(&piece[..len]);
        }
    }

    /// Waits for the prompt, and returns the last command's exit status.
    pub fn status(&mut self) -> i32 {
        self.expect("outer> ");
        self.enter("echo status=$?.").expect("status=");
        let status = self.expect(".").trim_end_matches('.').parse().unwrap();
        self.expect("outer> ");
        status
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = (self.shell.kill(), self.shell.wait());
    }
}
