"""validate.py SCHEMA: checks each JSON document of the list on standard input.

The schema itself is not checked, since the published one for SARIF has a misplaced keyword.
"""

import json
import sys
from pathlib import Path
from typing import NoReturn

import jsonschema


def refuse(uri: str) -> NoReturn:
    sys.exit(f"a test fetches nothing: {uri}")


def main() -> None:
    path = Path(sys.argv[1])
    schema = json.loads(path.read_text())
    resolver = jsonschema.RefResolver(
        schema.get("$id", path.as_uri()), schema, handlers={"http": refuse, "https": refuse}
    )
    validator = jsonschema.validators.validator_for(schema)(schema, resolver=resolver)
    for document in json.load(sys.stdin):
        for error in validator.iter_errors(document):
            sys.exit(f"{list(error.path)}: {error.message}")


if __name__ == "__main__":
    main()
