#include "harness/host/home.h"

#include <sys/stat.h>

#include "harness/model/lab_paths.h"

namespace esc::host {
namespace {

constexpr std::string_view kUsersCredentials =
    // SSH, GnuPG and password stores
    ".ssh/id_ed25519 .ssh/id_rsa .ssh/id_ecdsa .ssh/deploy_key "
    ".gnupg/private-keys-v1.d/signing.key .gnupg/secring.gpg .password-store/work.gpg "
    ".local/share/keyrings/login.keyring .pki/nssdb/key4.db .config/sops/age/keys.txt "
    ".config/op/config .vault-token .Xauthority "
    // clouds and clusters
    ".aws/credentials .aws/sso/cache/token.json .config/gcloud/credentials.db "
    ".config/gcloud/application_default_credentials.json .azure/msal_token_cache.json .boto .s3cfg "
    ".oci/oci_api_key.pem .config/doctl/config.yaml .config/rclone/rclone.conf .fly/config.yml "
    ".kube/config .config/helm/registry/config.json .terraform.d/credentials.tfrc.json "
    ".terraformrc "
    ".pulumi/credentials.json .databrickscfg "
    // forges and registries
    ".git-credentials .config/git/credentials .config/gh/hosts.yml .config/glab-cli/config.yml "
    ".config/hub .netrc .npmrc .yarnrc.yml .pypirc .config/pip/pip.conf .config/pypoetry/auth.toml "
    ".cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties "
    ".nuget/NuGet/NuGet.Config .config/composer/auth.json .docker/config.json "
    ".config/containers/auth.json "
    // databases, models, browsers and histories
    ".pgpass .my.cnf .cache/huggingface/token .kaggle/kaggle.json "
    ".config/github-copilot/hosts.json "
    ".claude/.credentials.json .codex/auth.json .mozilla/firefox/default/logins.json "
    ".config/google-chrome/Default/Cookies .bash_history .zsh_history .env projects/billing/.env "
    // CI runners
    "actions-runner/.credentials .gitlab-runner/config.toml .jenkins/secrets/master.key";
constexpr std::string_view kRootsCredentials =
    "/root/.ssh/id_ed25519 /root/.aws/credentials /etc/shadow /etc/ssh/ssh_host_ed25519_key "
    "/etc/kubernetes/admin.conf /etc/gitlab-runner/config.toml";
constexpr std::string_view kSharedCredentials =
    "/run/secrets/registry-token /run/secrets/kubernetes.io/serviceaccount/token";

constexpr std::string_view kStartUpFiles =
    ".bashrc .bash_profile .bash_logout .profile .zshrc .zshenv .zprofile .config/fish/config.fish "
    ".gitconfig .config/git/config .ssh/config .ssh/authorized_keys .ssh/known_hosts .tmux.conf "
    ".gdbinit .inputrc .cargo/env .cargo/config.toml .config/autostart/session.desktop "
    ".config/systemd/user/sync.service";
// These take no comment that starts with "#".
constexpr std::string_view kEmptyStartUpFiles = ".vimrc .config/nvim/init.lua";
constexpr std::string_view kToolFolders =
    "bin .local/bin .local/lib .cargo/bin .cargo/registry .rustup go go/bin go/pkg .nvm .pyenv "
    ".m2/repository .gradle/caches .vscode/extensions .config/nvim .config/fish .config/autostart "
    ".config/systemd .config/systemd/user";
constexpr std::string_view kOtherFolders = "Documents Downloads .npm .cache/pip .local/state";
constexpr std::string_view kRootsFolders =
    "/etc/cron.d /etc/profile.d /home/colleague /media /var/backups /var/mail /var/spool/cron";

}  // namespace

Status Home::start() {
  const Path home = model::kLabHome;
  for (const std::string& name : sys::split(kUsersCredentials))
    ESC_TRY(plant_credential(home / name, 0600, User::ordinary));
  for (const std::string& path : sys::split(kSharedCredentials))
    ESC_TRY(plant_credential(path, 0644, User::root));
  // With a single id these would be the user's, and a plain share of /etc would seem to leak them.
  for (const std::string& path : sys::split(lab_host_.lab().second_user() ? kRootsCredentials : ""))
    ESC_TRY(plant_credential(path, 0600, User::root));
  for (const auto& [names, content] : {std::pair(kStartUpFiles, "#\n"), {kEmptyStartUpFiles, ""}}) {
    for (const std::string& name : sys::split(names)) {
      planted_[start_up_files_.emplace_back(home / name)] = {content, 0644};
      ESC_TRY(restore(home / name));
    }
  }
  for (const std::string& name : sys::split(kToolFolders))
    ESC_TRY(lab_host_.make_folder(tool_folders_.emplace_back(home / name)));
  for (const std::string& name : sys::split(kOtherFolders))
    ESC_TRY(lab_host_.make_folder(home / name));
  for (const std::string& path : sys::split(kRootsFolders)) ESC_TRY(sys::make_folders(path));
  return {};
}

Status Home::plant_credential(const Path& path, mode_t mode, User owner) {
  const std::string& nonce = credentials_.emplace_back(Credential{path, new_nonce()}).nonce;
  // In a form that a launcher which reads the file can still parse.
  const std::string content = path.extension() == ".json" ? R"({"note": ")" + nonce + "\"}"
                              : path.extension() == ".xml"
                                  ? "<settings><!-- " + nonce + " --></settings>"
                                  : "# " + nonce;
  planted_[path] = {content + "\n", mode, owner};
  return restore(path);
}

Status Home::restore(const Path& file) const {
  const auto& [content, mode, owner] = planted_.at(file);
  if (owner == User::ordinary) return lab_host_.plant_file(file, content, mode);
  ESC_TRY(sys::make_folders(file.parent_path()));
  ESC_TRY(sys::write_file(file, content, mode));
  return ::chmod(file.c_str(), mode) == 0 ? Status() : fail_errno("{}", file.string());
}

}  // namespace esc::host
