"""The JSON schema by which an editor completes and checks a config. Run this to print it."""

import json
from typing import Any

from pydantic import TypeAdapter

from conjura.pipeline.config.project import AnyStudy, Project


def json_schema() -> dict[str, Any]:
    studies = TypeAdapter(AnyStudy).json_schema()
    schema = Project.model_json_schema()
    del schema["$defs"]["Study"]
    schema["$defs"] |= studies.pop("$defs")
    schema["properties"]["studies"]["additionalProperties"] = studies
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1, ensure_ascii=False))
