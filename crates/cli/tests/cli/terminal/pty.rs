//! A process in a pseudo-terminal, seen through a terminal emulator.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::process::{Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);
const SCROLLBACK_ROWS: usize = 10_000;

/// What the process has written.
pub(crate) struct Display {
    emulator: vt100::Parser,
    pub(crate) raw: Vec<u8>,
    is_closed: bool,
}

impl Display {
    pub(crate) fn screen(&self) -> &vt100::Screen {
        self.emulator.screen()
    }

    /// The rows in view.
    pub(crate) fn visible(&self) -> Vec<String> {
        self.screen().rows(0, u16::MAX).collect()
    }

    /// The rows that have scrolled off the top.
    pub(crate) fn scrollback(&self) -> Vec<String> {
        let mut screen = self.screen().clone();
        let top_row = |depth| {
            screen.set_scrollback(depth);
            screen.rows(0, u16::MAX).next().unwrap()
        };
        let depths = (1..=self.screen().scrollback_len()).rev();
        depths.map(top_row).collect()
    }

    /// The scrollback and the rows in view, one to a line.
    pub(crate) fn text(&self) -> String {
        let rows = [self.scrollback(), self.visible()].concat();
        rows.iter().flat_map(|row| [row.trim_end(), "\n"]).collect()
    }

    /// Whether the last frame has arrived whole.
    fn is_settled(&self) -> bool {
        !self.screen().hide_cursor()
    }
}

pub(crate) struct Pty {
    child: Child,
    keyboard: File,
    display: Arc<(Mutex<Display>, Condvar)>,
}

fn cells(count: u16) -> NonZeroU16 {
    count.try_into().unwrap()
}

fn set_size(terminal: &File, rows: u16, columns: u16) {
    let size = Winsize {
        ws_row: rows,
        ws_col: columns,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    termios::tcsetwinsize(terminal, size).unwrap();
}

/// Makes the child's stdin its controlling terminal, as a terminal emulator does.
#[expect(
    unsafe_code,
    reason = "there is no safe way to run code between fork and exec"
)]
fn take_control(command: &mut Command) {
    let claim = || {
        rustix::process::setsid()?;
        Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
    };
    // SAFETY: the closure makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(claim) };
}

impl Pty {
    /// Starts `command` on a terminal of 24 rows and 80 columns.
    pub(crate) fn spawn(mut command: Command) -> Self {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).unwrap();
        pty::unlockpt(&master).unwrap();
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = File::from(rustix::fs::open(name, flags, Mode::empty()).unwrap());
        set_size(&slave, 24, 80);

        take_control(&mut command);
        command.env("TERM", "xterm-256color");
        command.stdin(slave.try_clone().unwrap());
        command.stdout(slave.try_clone().unwrap()).stderr(slave);
        let display = Display {
            emulator: vt100::Parser::new(cells(24), cells(80), SCROLLBACK_ROWS),
            raw: Vec::new(),
            is_closed: false,
        };
        let pty = Self {
            child: command.spawn().unwrap(),
            keyboard: master.into(),
            display: Arc::new((Mutex::new(display), Condvar::new())),
        };
        pty.watch();
        pty
    }

    fn watch(&self) {
        let mut output = self.keyboard.try_clone().unwrap();
        let shared = Arc::clone(&self.display);
        thread::spawn(move || {
            let (display, changed) = &*shared;
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                let mut display = display.lock().unwrap();
                display.emulator.process(&buffer[..count]);
                display.raw.extend(&buffer[..count]);
                changed.notify_all();
            }
            display.lock().unwrap().is_closed = true;
            changed.notify_all();
        });
    }

    pub(crate) fn press(&self, keys: &str) {
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
    }

    /// Types `line` and Enter.
    pub(crate) fn enter(&self, line: &str) {
        self.press(&format!("{line}\r"));
    }

    pub(crate) fn paste(&self, text: &str) {
        self.press(&format!("\x1b[200~{text}\x1b[201~"));
    }

    pub(crate) fn resize(&self, rows: u16, columns: u16) {
        let mut display = self.display.0.lock().unwrap();
        let screen = display.emulator.screen_mut();
        screen.set_size(cells(rows), cells(columns));
        set_size(&self.keyboard, rows, columns);
    }

    /// Makes the process's writes block, as Ctrl+S or a stalled connection would.
    pub(super) fn stop_output(&self) {
        let name = pty::ptsname(&self.keyboard, Vec::new()).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(name, flags, Mode::empty()).unwrap();
        termios::tcflow(slave, termios::Action::OOff).unwrap();
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub(crate) fn signal(&self, signal: Signal) {
        rustix::process::kill_process(self.pid(), signal).unwrap();
    }

    pub(crate) fn look<T>(&self, see: impl FnOnce(&Display) -> T) -> T {
        see(&self.display.0.lock().unwrap())
    }

    /// Waits until `condition` holds, and returns all the text at that moment.
    #[track_caller]
    pub(crate) fn wait_until(&self, what: &str, condition: impl Fn(&Display) -> bool) -> String {
        let deadline = Instant::now() + PATIENCE;
        let (display, changed) = &*self.display;
        let mut display = display.lock().unwrap();
        while !(display.is_settled() && condition(&display)) {
            let left = deadline.saturating_duration_since(Instant::now());
            let may_come = !left.is_zero() && !display.is_closed;
            assert!(may_come, "never saw {what}:\n{}", display.text());
            display = changed.wait_timeout(display, left).unwrap().0;
        }
        display.text()
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |display| display.text().contains(text))
    }

    /// Waits for the process to end, and returns its exit code.
    #[track_caller]
    pub(crate) fn exit_code(&mut self) -> Option<i32> {
        self.wait_until("the process end", |display| display.is_closed);
        self.child.wait().unwrap().code()
    }

    /// Whether the terminal is as a shell expects it.
    pub(crate) fn is_restored(&self) -> bool {
        let modes = termios::tcgetattr(&self.keyboard).unwrap().local_modes;
        modes.contains(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG)
            && self.look(|display| display.is_settled() && !display.screen().bracketed_paste())
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        // These fail only when it has already ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
