//! The well-known files that hold credentials.

use std::fs;
use std::path::{Path, PathBuf};

use neuron_paths::resolve_links;

use crate::mounts::places::variable;

/// Below the home directory.
const IN_HOME: &str = "\
    .gnupg .password-store .pki .netrc .authinfo .authinfo.gpg .env .git-credentials .vault-token .pgpass .my.cnf \
    .mylogin.cnf .aws .azure .boto .s3cfg .oci .kube .docker/config.json .terraform.d/credentials.tfrc.json .terraformrc \
    .pulumi/credentials.json .fly .wrangler .databrickscfg .kaggle .sentryclirc .pypirc .gem/credentials .bundle/config \
    .cargo/credentials .cargo/credentials.toml .m2/settings.xml .m2/settings-security.xml .nuget/NuGet/NuGet.Config \
    .composer/auth.json .cache/huggingface/token .cache/huggingface/stored_tokens .cache/git/credential .claude.json.backup \
    .mozilla .thunderbird .librewolf .var/app snap/firefox snap/chromium .cache/mozilla .cache/chromium .cache/google-chrome \
    .bash_history .bash_sessions .zsh_history .zsh_sessions .histfile .history .sh_history .python_history .node_repl_history \
    .psql_history .mysql_history .sqlite_history .rediscli_history .irb_history .viminfo";

/// Below `XDG_CONFIG_HOME`.
const IN_CONFIG: &str = "\
    gh/hosts.yml hub glab-cli git/credentials github-copilot gcloud doctl hcloud heroku netlify .wrangler stripe op \
    rclone sops containers/auth.json helm/registry composer/auth.json pypoetry/auth.toml configstore \
    google-chrome google-chrome-beta chromium BraveSoftware microsoft-edge vivaldi opera mozilla Slack discord Signal \
    Code/User/globalStorage Code/User/History Cursor/User/globalStorage Cursor/User/History";

/// Below `XDG_DATA_HOME`.
const IN_DATA: &str =
    "keyrings kwalletd python_keyring uv/credentials gem/credentials com.vercel.cli fish/fish_history atuin";

/// Each of these variables moves some credentials. It comes with their path below its value.
const MOVED: [(&str, &str); 15] = [
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", ""),
    ("AZURE_CONFIG_DIR", ""),
    ("CARGO_HOME", "credentials"),
    ("CARGO_HOME", "credentials.toml"),
    ("CLOUDSDK_CONFIG", ""),
    ("DOCKER_CONFIG", "config.json"),
    ("GH_CONFIG_DIR", "hosts.yml"),
    ("GNUPGHOME", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("HF_HOME", "token"),
    ("HISTFILE", ""),
    ("KUBECONFIG", ""),
    ("NETRC", ""),
    ("PGPASSFILE", ""),
];

/// These count even if they do not exist yet.
const USUAL_SSH_KEYS: &str = "id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk";

/// Whether a file in `~/.ssh` is one that `ssh` needs, and that is no secret.
fn is_public_in_ssh(name: &str) -> bool {
    ["config", "conf.d", "known_hosts", "authorized_keys", "allowed_signers"]
        .iter()
        .any(|start| name.starts_with(start))
        || [".pub", ".conf", ".config"].iter().any(|ending| name.ends_with(ending))
}

/// The paths of the well-known credentials, without links. They need not exist.
pub fn credentials(home: &Path) -> Vec<PathBuf> {
    let (ssh, mut paths) = (home.join(".ssh"), Vec::new());
    let (config, data) = (home.join(".config"), home.join(".local/share"));
    for (dir, names) in [
        (Some(home.to_owned()), IN_HOME),
        (Some(ssh.clone()), USUAL_SSH_KEYS),
        (variable("XDG_CONFIG_HOME").filter(|moved| *moved != config), IN_CONFIG),
        (variable("XDG_DATA_HOME").filter(|moved| *moved != data), IN_DATA),
        (Some(config), IN_CONFIG),
        (Some(data), IN_DATA),
    ] {
        paths.extend(dir.iter().flat_map(|dir| names.split(' ').map(|name| dir.join(name))));
    }
    let in_ssh = fs::read_dir(&ssh).into_iter().flatten().flatten();
    paths.extend(
        in_ssh.filter(|entry| !is_public_in_ssh(&entry.file_name().to_string_lossy())).map(|entry| entry.path()),
    );
    for (name, below) in MOVED {
        let list = variable(name).unwrap_or_default();
        paths.extend(std::env::split_paths(&list).filter(|path| path.is_absolute()).map(|path| path.join(below)));
    }
    let resolved = paths.iter().map(|path| resolve_links(path, &[]));
    // People link a history to `/dev/null`, to have none.
    resolved.filter(|path| !home.starts_with(path) && !path.starts_with("/dev")).collect()
}
