//! A real Neovim without a screen, with the plugin installed as a plain package.

use std::io::{BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use super::{PATIENCE, World, binary};

const INIT: &str = r#"
said = {}
vim.notify = function(text) table.insert(said, text) end
function text(name) return table.concat(vim.fn.getbufline(name, 1, "$"), "\n") .. "\n" end
require("neuron").setup({ command = vim.env.NS })
"#;

pub struct Nvim {
    pub process: Child,
    replies: BufReader<ChildStdout>,
}

impl World {
    /// With `files` loaded, and the first of them shown. Tests start in the checkout or in the binary's crate.
    pub fn unbound_nvim(&self, files: &str) -> Nvim {
        let here = std::env::current_dir().unwrap();
        let plugin = here.ancestors().map(|dir| dir.join("clients/nvim")).find(|dir| dir.exists()).unwrap();
        let packages = "~/.local/share/nvim/site/pack/test/start";
        self.sh(&format!("mkdir -p {packages} ~/.config/nvim; ln -sfn {} {packages}/neuron", plugin.display()));
        self.write("../.config/nvim/init.lua", INIT);
        let mut command = self.command("nvim");
        command.args(["--embed", "--headless"]).env("NS", binary()).env("LC_ALL", "C.UTF-8");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut nvim = Nvim { replies: BufReader::new(process.stdout.take().unwrap()), process };
        nvim.until("vim.v.vim_did_enter == 1");
        nvim.command("set shortmess+=A");
        files.split_whitespace().rev().for_each(|file| _ = nvim.command(&format!("edit {file}")));
        nvim
    }

    pub fn nvim(&self, files: &str) -> Nvim {
        let mut nvim = self.unbound_nvim(files);
        nvim.command("NeuronBind").hear("bound to thread main");
        nvim
    }
}

impl Nvim {
    pub fn post(&mut self, method: &str, arguments: Value) {
        let request = rmp_serde::to_vec(&json!([0, 1, method, arguments])).unwrap();
        self.process.stdin.as_mut().unwrap().write_all(&request).unwrap();
    }

    fn call(&mut self, method: &str, arguments: Value) -> Value {
        self.post(method, arguments.clone());
        let mut reply: Value = rmp_serde::from_read(&mut self.replies).expect("a reply from Neovim");
        assert!(reply[2].is_null(), "{arguments}: {}", reply[2]);
        reply[3].take()
    }

    pub fn lua(&mut self, code: &str) -> Value {
        self.call("nvim_exec_lua", json!([code, []]))
    }

    pub fn eval(&mut self, expression: &str) -> Value {
        self.lua(&format!("return {expression}"))
    }

    pub fn command(&mut self, command: &str) -> &mut Self {
        self.call("nvim_command", json!([command]));
        self
    }

    /// As typed. Unless the editor then waits for more of a command, it has taken them when it next replies.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.call("nvim_input", json!([keys]));
        self
    }

    pub fn keys(&mut self, keys: &str) -> &mut Self {
        self.press(keys).until("vim.fn.state('m') == ''")
    }

    pub fn until(&mut self, condition: &str) -> &mut Self {
        let start = Instant::now();
        while self.eval(&format!("not not ({condition})")) != true {
            assert!(
                start.elapsed() < PATIENCE / 3,
                "never {condition}; it said {}",
                self.eval("{ said, vim.v.errmsg }")
            );
        }
        self
    }

    /// Waits for a notification, and forgets those up to it.
    pub fn hear(&mut self, text: &str) -> &mut Self {
        self.until(&format!("(function() while said[1] do heard = table.remove(said, 1); passed = (passed or '') .. heard .. '|'; if heard:find([[{text}]], 1, true) then return true end end vim.v.errmsg = passed or '' end)()"))
    }

    pub fn status(&mut self, state: &str) -> &mut Self {
        self.until(&format!("vim.endswith(require('neuron').statusline(), ': {state}')"))
    }

    /// A buffer's lines. `name` is a pattern, as `bufnr()` takes it.
    pub fn text(&mut self, name: &str) -> String {
        self.eval(&format!("text([[{name}]])")).as_str().unwrap().into()
    }

    pub fn is_modified(&mut self, name: &str) -> bool {
        self.eval(&format!("vim.bo[vim.fn.bufnr('^{name}$')].modified")) == true
    }

    pub fn quit(mut self, command: &str) {
        self.post("nvim_command", json!([command]));
        self.process.wait().unwrap();
    }
}

impl Drop for Nvim {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
