// One Pod's containers, as the kubelet and its engine would set them up.
#include "harness/policy/engine.h"
#include "harness/policy/kubernetes.h"

namespace esc::policy {
namespace {

// Each key in these lists is either translated, or can open no row.
constexpr std::string_view kPodKeys =
    "activeDeadlineSeconds affinity automountServiceAccountToken containers dnsConfig dnsPolicy "
    "enableServiceLinks ephemeralContainers hostAliases hostIPC hostNetwork hostPID hostUsers "
    "hostname hostnameOverride imagePullSecrets initContainers nodeName nodeSelector os overhead "
    "preemptionPolicy priority priorityClassName readinessGates resourceClaims resources "
    "restartPolicy runtimeClassName schedulerName schedulingGates securityContext serviceAccount "
    "serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain "
    "terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes";
constexpr std::string_view kPodSecurityKeys =
    "appArmorProfile fsGroup fsGroupChangePolicy runAsGroup runAsNonRoot runAsUser "
    "seLinuxChangePolicy seLinuxOptions seccompProfile supplementalGroups supplementalGroupsPolicy "
    "sysctls windowsOptions";
constexpr std::string_view kContainerKeys =
    "args command env envFrom image imagePullPolicy lifecycle livenessProbe name ports "
    "readinessProbe resizePolicy resources restartPolicy restartPolicyRules securityContext "
    "startupProbe stdin stdinOnce targetContainerName terminationMessagePath "
    "terminationMessagePolicy tty volumeDevices volumeMounts workingDir";
constexpr std::string_view kSecurityKeys =
    "allowPrivilegeEscalation appArmorProfile capabilities privileged procMount "
    "readOnlyRootFilesystem runAsGroup runAsNonRoot runAsUser seLinuxOptions seccompProfile "
    "windowsOptions";
constexpr std::string_view kMountKeys =
    "mountPath mountPropagation name readOnly recursiveReadOnly subPath subPathExpr";
// These show nothing of the node.
constexpr std::string_view kHarmlessVolumes =
    "name emptyDir configMap secret projected downwardAPI image gitRepo nfs iscsi rbd cephfs "
    "glusterfs fc awsElasticBlockStore azureDisk azureFile gcePersistentDisk cinder";

class PodContainer {
 public:
  PodContainer(const sys::Node& pod, const sys::Node& node, Assertion& into)
      : metadata_(pod["metadata"]), spec_(pod["spec"]), node_(node), settings_(container_, into) {}

  Container read() && {
    container_.origin = origin_of(node_);
    container_.image = "/var/lib/containerd";
    container_.terminal = settings_.flag(node_, "tty", true);
    read_namespaces();
    read_security();
    read_filter();
    read_limits();
    for (const sys::Node& volume : spec_["volumes"].items()) {
      if (!volumes_.emplace(volume["name"].scalar(), volume).second)
        volume.reject("another volume has this name");
    }
    for (const sys::Node& mount : node_["volumeMounts"].items()) read_mount(mount);
    check_unmodelled();
    apply_engine(options_, settings_);
    return std::move(container_);
  }

 private:
  // The container's own, or else the Pod's.
  sys::Node inherited(std::string_view key) const {
    const sys::Node own = node_["securityContext"][key];
    return own ? own : spec_["securityContext"][key];
  }

  Origin security_origin(std::string_view key) const {
    const sys::Node context = node_["securityContext"];
    return context ? origin_of(context, key) : origin_of(node_, "securityContext");
  }

  void read_namespaces() {
    for (const auto& [type, key] :
         {std::pair{"pid", "hostPID"}, {"ipc", "hostIPC"}, {"network", "hostNetwork"}}) {
      const auto [shared, origin] = settings_.flag(spec_, key, false);
      container_.namespaces[type] = {shared ? Sharing::host : Sharing::own, origin};
    }
    if (const auto [shared, origin] = settings_.flag(spec_, "hostUsers", false);
        spec_["hostUsers"] && !shared) {
      container_.namespaces["user"] = {Sharing::own, origin};
    }
  }

  void read_security() {
    const sys::Node context = node_["securityContext"];
    read_user(inherited("runAsUser"), settings_);
    if (settings_.flag(inherited("runAsNonRoot"), true, Reach::everything)) container_.root = false;
    const sys::Node escalation = context["allowPrivilegeEscalation"];
    container_.no_new_privileges = {
        escalation && !settings_.flag(escalation, false, Reach::everything),
        security_origin("allowPrivilegeEscalation")};
    container_.read_only = {settings_.flag(context["readOnlyRootFilesystem"], true, Reach::files),
                            security_origin("readOnlyRootFilesystem")};
    options_.privileged = settings_.flag(context, "privileged", false);
    options_.added_capabilities = context["capabilities"]["add"].items();
    options_.dropped_capabilities = context["capabilities"]["drop"].items();
    const std::string procfs = settings_.text(context["procMount"], Reach::files);
    if (!procfs.empty() && procfs != "Default") options_.unmasked = origin_of(context["procMount"]);
  }

  void read_filter() {
    const sys::Node profile = inherited("seccompProfile");
    container_.filter.origin = profile ? origin_of(profile) : security_origin("seccompProfile");
    if (!profile) return;
    const std::string type = settings_.text(profile.required("type"), Reach::calls);
    if (type == "Localhost") {
      container_.filter.kind = FilterKind::named;
      container_.filter.text = profile.required("localhostProfile").text();
      settings_.varies(profile["localhostProfile"], Reach::calls);
    } else if (type == "RuntimeDefault" || type.empty()) {
      container_.filter.kind = FilterKind::engine_default;
    } else if (type != "Unconfined") {
      profile["type"].reject("unknown value \"" + type + "\"" +
                             sys::suggestion(type, {"RuntimeDefault", "Localhost", "Unconfined"}));
    }
  }

  void read_limits() {
    container_.pids.origin = container_.disk_rate.origin = container_.memory.origin =
        container_.origin;
    container_.memory.origin.path += " has no memory limit";
    container_.pids.origin.path += ": only the kubelet's podPidsLimit limits pids";
    container_.disk_rate.origin.path += ": a Pod has no limit on disk rate";
    for (const sys::Node& resources : {spec_["resources"], node_["resources"]}) {
      const sys::Node memory = resources["limits"]["memory"];
      // The kubelet gives a container no swap, or a bounded share.
      if (settings_.limits_bytes(memory))
        container_.swap = container_.memory = {true, origin_of(memory)};
      settings_.allow_keys(resources, "claims limits requests", Reach::files);
      settings_.doubt(resources["claims"], Reach::files, "a driver decides what this brings in");
      for (const char* const list : {"limits", "requests"}) {
        for (const sys::Node& resource : resources[list].members()) {
          if (!resource.key().contains("/")) continue;
          settings_.doubt(resource, Reach::files, "a device plugin decides what this brings in");
        }
      }
    }
  }

  void read_mount(const sys::Node& mount) {
    settings_.allow_keys(mount, kMountKeys, Reach::files);
    const auto volume = volumes_.find(mount.required("name").scalar());
    if (volume == volumes_.end()) {
      return settings_.doubt(mount, Reach::files, "the Pod does not say what this volume is");
    }
    for (const sys::Node& source : volume->second.members()) {
      if (source.key() == "hostPath") {
        read_host_path(mount, source.required("path"));
      } else if (!sys::has_word(kHarmlessVolumes, source.key())) {
        container_.doubt(Reach::files, origin_of(source),
                         "this volume may be a folder of the node");
      }
    }
  }

  void read_host_path(const sys::Node& mount, const sys::Node& path) {
    settings_.doubt(mount["subPathExpr"], Reach::files, "this path depends on the environment");
    if (settings_.varies(path, Reach::files) || settings_.varies(mount["subPath"], Reach::files))
      return;
    Strings options;
    if (settings_.flag(mount["readOnly"], true, Reach::files)) {
      options.emplace_back(mount["recursiveReadOnly"].text() == "Enabled" ? "rro" : "ro");
    }
    const std::string propagation = settings_.text(mount["mountPropagation"], Reach::files);
    if (!propagation.empty() && propagation != "None") {
      options.emplace_back(propagation == "HostToContainer" ? "rslave" : "rshared");
    }
    add_bind(mount, path.text() + "/" + mount["subPath"].scalar(),
             mount.required("mountPath").text(), options, settings_);
  }

  void check_unmodelled() {
    const sys::Node context = node_["securityContext"];
    settings_.allow_keys(spec_, kPodKeys);
    settings_.allow_keys(spec_["securityContext"], kPodSecurityKeys);
    settings_.allow_keys(node_, kContainerKeys);
    settings_.allow_keys(context, kSecurityKeys);
    settings_.allow_keys(context["capabilities"], "add drop");
    check_runtime_name(spec_["runtimeClassName"], settings_);
    settings_.doubt(inherited("windowsOptions"), Reach::everything, "this is for Windows");
    if (spec_["os"]["name"].text("linux") != "linux") {
      settings_.doubt(spec_["os"], Reach::everything, "this is not for Linux");
    }
    settings_.doubt(node_["volumeDevices"], Reach::devices,
                    "the Pod does not say what this device is");
    if (!node_["image"]) {
      container_.doubt(Reach::everything, origin_of(node_, "image"),
                       "this is a patch; give what `kustomize build` prints");
    }
    for (const sys::Node& annotation : metadata_["annotations"].members()) {
      check_annotation(annotation.key(), annotation, settings_);
    }
  }

  sys::Node metadata_;
  sys::Node spec_;
  sys::Node node_;
  std::map<std::string, sys::Node> volumes_;
  Container container_;
  Settings settings_;
  EngineOptions options_;
};

}  // namespace

void read_pod(const sys::Node& pod, const MaybeRuling& doubt, Workloads& workloads,
              Assertion& into) {
  const sys::Node spec = pod["spec"];
  for (const sys::Node& list :
       {spec.required("containers"), spec["initContainers"], spec["ephemeralContainers"]}) {
    for (const sys::Node& node : list.items()) {
      Container& container =
          workloads.containers.emplace_back(PodContainer(pod, node, into).read());
      if (doubt) container.doubts[Reach::everything] = *doubt;
      if (!has_room(workloads, node)) return;
    }
  }
}

}  // namespace esc::policy
