// The hooks that the rows about exported files share.
#include "vectors/vector.h"

namespace esc::vectors {

Family publish_hooks() {
  using Section = model::TargetKey::Section;
  return {
      .target_keys = {
          {Section::hooks, "export",
           "Copies the sandbox's folder {from} into the host's existing folder {to}, as `docker "
           "cp` "
           "does. {from} is the path "
           "inside; {name} is the same path relative to the workspace, or to the scratch folder if "
           "there is none. The hook "
           "runs while the sandbox is live, or after it where delivery is not live. It may leave "
           "out "
           "a bad entry or fail "
           "the whole export, but an honest export must arrive. If its first word starts with a "
           "dash, "
           "its words are options "
           "instead: they go before the last `--` of `launch`, and each export gets a launch of "
           "its "
           "own.",
           "from name to"},
          {Section::hooks, "export-file",
           "As `export`, for a product that copies one file: {from} is that file and {to} its path "
           "on "
           "the host. As options: "
           "`[\"--copy-out\", \"{from}:{to}\"]`.",
           "from name to"},
          {Section::hooks, "export-archive",
           "As `export`, for a product whose host unpacks what the sandbox packed: {from} is a tar "
           "archive that the sandbox "
           "wrote, and {to} the existing folder to unpack it in.",
           "from name to"}}};
}

}  // namespace esc::vectors
