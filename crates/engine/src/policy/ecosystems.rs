//! Which files govern a dependency directory, and which command installs it.

use neuron_model::RelPath;

pub struct Ecosystem {
    pub dirs: &'static [&'static str],
    manifests: &'static [&'static str],
    /// Each lockfile, with the command that installs what it lists.
    lockfiles: &'static [(&'static str, &'static str)],
    /// Where there is no lockfile: each manifest's command.
    other_commands: &'static [(&'static str, &'static str)],
}

pub const ECOSYSTEMS: [Ecosystem; 3] = [
    Ecosystem {
        dirs: &["node_modules"],
        manifests: &["package.json", "pnpm-workspace.yaml", "deno.json", "deno.jsonc"],
        lockfiles: &[
            ("pnpm-lock.yaml", "pnpm install"),
            ("yarn.lock", "yarn install"),
            ("bun.lock", "bun install"),
            ("bun.lockb", "bun install"),
            ("deno.lock", "deno install"),
            ("package-lock.json", "npm install"),
            ("npm-shrinkwrap.json", "npm install"),
        ],
        other_commands: &[("package.json", "npm install")],
    },
    Ecosystem {
        dirs: &[".venv", "venv"],
        manifests: &["pyproject.toml", "Pipfile", "setup.py", "setup.cfg"],
        lockfiles: &[
            ("uv.lock", "uv sync"),
            ("poetry.lock", "poetry install"),
            ("pdm.lock", "pdm sync"),
            ("Pipfile.lock", "pipenv sync"),
            ("pylock.toml", "uv pip sync pylock.toml"),
            ("requirements.txt", "pip install -r requirements.txt"),
        ],
        other_commands: &[("pyproject.toml", "pip install -e ."), ("setup.py", "pip install -e .")],
    },
    Ecosystem {
        dirs: &["vendor"],
        manifests: &["composer.json", "go.mod", "Gemfile", "Cargo.toml"],
        lockfiles: &[
            ("composer.lock", "composer install"),
            ("go.sum", "go mod vendor"),
            ("Gemfile.lock", "bundle install"),
            ("Cargo.lock", "cargo vendor"),
        ],
        other_commands: &[("composer.json", "composer install"), ("Gemfile", "bundle install")],
    },
];

impl Ecosystem {
    pub fn has_lockfile(&self, name: &[u8]) -> bool {
        self.lockfiles.iter().any(|(lockfile, _)| lockfile.as_bytes() == name)
    }

    fn has_file(&self, path: &RelPath) -> bool {
        let name = path.name();
        // Pip's lists have many names, such as `requirements-dev.txt` and `requirements/test.txt`.
        let is_for_pip = || {
            (name.starts_with(b"requirements") || path.parent().name() == b"requirements")
                && (name.ends_with(b".txt") || name.ends_with(b".in"))
        };
        self.has_lockfile(name)
            || self.manifests.iter().any(|manifest| manifest.as_bytes() == name)
            || (self.dirs.contains(&"venv") && is_for_pip())
    }
}

/// The ecosystems that a dependency directory may belong to. One with a name of the person's own may belong to any.
fn ecosystems_of(dir: &RelPath) -> impl Iterator<Item = &'static Ecosystem> {
    let is_named =
        |ecosystem: &Ecosystem| dir.components().any(|name| ecosystem.dirs.iter().any(|own| own.as_bytes() == name));
    let is_known = ECOSYSTEMS.iter().any(is_named);
    ECOSYSTEMS.iter().filter(move |ecosystem| !is_known || is_named(ecosystem))
}

/// Whether `file` is a manifest or a lockfile that says what `dir` holds. In a repository of several packages, such a file
/// may lie beside `dir`, in a package below that, or at the top.
pub fn governs(file: &RelPath, dir: &RelPath) -> bool {
    let is_related = file.is_within(&dir.parent()) || dir.is_within(&file.parent());
    is_related && !file.is_within(dir) && ecosystems_of(dir).any(|ecosystem| ecosystem.has_file(file))
}

/// The command that installs `dir`, and the directory to run it in. `exists` tells which files the project will have.
pub fn install_command(dir: &RelPath, exists: impl Fn(&RelPath) -> bool) -> Option<(&'static str, RelPath)> {
    let mut places: Vec<_> = dir.ancestors().chain([RelPath::root()]).collect();
    places.sort_by_key(|place| std::cmp::Reverse(place.as_bytes().len()));
    let find = |commands: fn(&Ecosystem) -> &'static [(&'static str, &'static str)]| {
        places.iter().find_map(|place| {
            let mut known = ecosystems_of(dir).flat_map(commands);
            known.find(|(file, _)| exists(&place.join(file.as_bytes()))).map(|(_, command)| (*command, place.clone()))
        })
    };
    find(|ecosystem| ecosystem.lockfiles).or_else(|| find(|ecosystem| ecosystem.other_commands))
}

#[test]
fn a_directory_is_governed_by_its_own_ecosystems_files_beside_above_and_below_it() {
    for (file, dir, expected) in [
        ("package.json", "node_modules", true),
        ("packages/a/package.json", "node_modules", true),
        ("yarn.lock", "packages/a/node_modules", true),
        ("packages/b/package.json", "packages/a/node_modules", false),
        ("pyproject.toml", "node_modules", false),
        ("requirements/test.txt", ".venv", true),
        ("notes.txt", ".venv", false),
        ("Gemfile.lock", "vendor/bundle", true),
        ("package.json", "bower_components", true),
    ] {
        assert_eq!(governs(&RelPath::new(file).unwrap(), &RelPath::new(dir).unwrap()), expected, "{file} {dir}");
    }
}
