//! Imports the objects that a turn wrote. Git checks each one, and names it by its own hash of the content.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::replica::Replica;
use crate::repository::read;
use crate::runner::{Git, text};

/// Fewer objects than this are stored one by one, as git's own fetch does.
const FEWEST_PACKED: usize = 100;
/// Old commits of many public repositories have these harmless flaws.
const STRICT: &str = "--strict=zeroPaddedFilemode=ignore,zeroPaddedDate=ignore,badTimezone=ignore,badDate=ignore,\
    badEmail=ignore,badName=ignore,missingEmail=ignore,missingSpaceBeforeDate=ignore,missingSpaceBeforeEmail=ignore,\
    missingNameBeforeEmail=ignore,missingTaggerEntry=ignore,badFilemode=ignore";

/// Whether a repository is a partial clone, whose objects may name others that it lacks.
fn is_partial(common_dir: &Path) -> bool {
    let mut packs = fs::read_dir(common_dir.join("objects/pack")).into_iter().flatten().flatten();
    packs.any(|entry| entry.path().extension().is_some_and(|extension| extension == "promisor"))
}

/// The commits whose parents a shallow repository lacks.
fn shallow_commits(common_dir: &Path) -> io::Result<BTreeSet<String>> {
    Ok(text(&read(&common_dir.join("shallow"))?.unwrap_or_default()).lines().map(Into::into).collect())
}

impl Git {
    /// Copies the objects that only the replica has, its LFS files among them.
    pub fn import(&self, replica: &Replica) -> io::Result<()> {
        let (from, to) = (&replica.git().repository.common_dir, &self.repository.common_dir);
        let own = replica.own_objects()?;
        let new = self.missing(&own.iter().map(String::as_str).collect::<Vec<_>>())?;
        if !new.is_empty() {
            let mut pack = tempfile::tempfile_in(from)?;
            let mut packer = replica.git().call(&["pack-objects", "--quiet", "--stdout"]).input_lines(&new);
            packer.command.stdout(pack.try_clone()?);
            packer.run()?;
            pack.rewind()?;

            let (theirs, ours) = (shallow_commits(from)?, shallow_commits(to)?);
            // A commit that the repository has already keeps its parents.
            let mut shallow: BTreeSet<_> =
                new.iter().filter(|object| theirs.contains(*object)).chain(&ours).cloned().collect();
            let boundary = from.join("boundary");
            fs::write(&boundary, lines_of(&shallow))?;
            let mut unpacker = match new.len() {
                _ if is_partial(from) || is_partial(to) => {
                    self.call(&["index-pack", "--stdin", "--fsck-objects", "--promisor"])
                }
                ..FEWEST_PACKED => self.call(&["unpack-objects", "-q", STRICT]),
                _ => self.call(&["index-pack", "--stdin", STRICT]),
            };
            unpacker.command.stdin(pack).env("GIT_SHALLOW_FILE", boundary);
            unpacker.run()?;

            for deepened in ours.difference(&theirs) {
                let parents = replica.git().call(&["rev-parse", &format!("{deepened}^@")]).output()?;
                let parents = text(&parents.stdout);
                if !parents.is_empty() && self.missing(&parents.lines().collect::<Vec<_>>())?.is_empty() {
                    shallow.remove(deepened);
                }
            }
            if shallow != ours {
                write_shallow(to, &shallow)?;
            }
        }
        import_lfs_files(&from.join("lfs/objects"), to)
    }
}

fn lines_of(commits: &BTreeSet<String>) -> String {
    commits.iter().map(|commit| format!("{commit}\n")).collect()
}

/// Writes a file whole or not at all, as readable as the git directory.
fn install(git_dir: &Path, path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let mut file = tempfile::Builder::new().prefix("neuron-store-").suffix(".lock").tempfile_in(git_dir)?;
    fill(file.as_file_mut())?;
    file.as_file().set_permissions(fs::Permissions::from_mode(git_dir.metadata()?.permissions().mode() & 0o666))?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

fn write_shallow(common_dir: &Path, commits: &BTreeSet<String>) -> io::Result<()> {
    let path = common_dir.join("shallow");
    if commits.is_empty() {
        return fs::remove_file(path);
    }
    install(common_dir, &path, |file| file.write_all(lines_of(commits).as_bytes()))
}

/// Git LFS keeps each file under its SHA-256, two directories down. A file is put where its own hash says.
fn import_lfs_files(from: &Path, common_dir: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return Ok(());
    }
    for entry in fs::read_dir(from)? {
        let path = entry?.path();
        if path.is_dir() {
            import_lfs_files(&path, common_dir)?;
            continue;
        }
        let mut hasher = gix_hash::io::Write::new(io::sink(), gix_hash::Kind::Sha256);
        io::copy(&mut File::open(&path)?, &mut hasher)?;
        let name = hasher.hash.try_finalize().map_err(io::Error::other)?.to_string();
        let mut target = common_dir.to_owned();
        for dir in ["lfs", "objects", &name[..2], &name[2..4]] {
            target.push(dir);
            if !target.is_dir() {
                fs::create_dir(&target)?;
                fs::set_permissions(&target, common_dir.metadata()?.permissions())?;
            }
        }
        target.push(&name);
        if !target.try_exists()? {
            install(common_dir, &target, |file| io::copy(&mut File::open(&path)?, file).map(drop))?;
        }
    }
    Ok(())
}
