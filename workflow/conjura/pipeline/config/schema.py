"""The JSON schema by which an editor completes and checks a config. Run this to print it."""

import ast
import inspect
import json
from itertools import pairwise
from typing import Annotated, Any, Union

from pydantic import Discriminator, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import ModelSchema

from conjura.core.settings import StrictModel
from conjura.pipeline.config.kinds import KINDS
from conjura.pipeline.config.project import Project


def json_schema() -> dict[str, Any]:
    any_study: Any = Annotated[Union[*KINDS.values()], Discriminator("kind")]
    studies = TypeAdapter(any_study).json_schema(schema_generator=_Described)
    schema = Project.model_json_schema(schema_generator=_Described)
    del schema["$defs"]["Study"]
    schema["$defs"] |= studies.pop("$defs")
    schema["properties"]["studies"]["additionalProperties"] = studies
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


class _Described(GenerateJsonSchema):
    """Describes each key by its docstring, which pydantic would look up at every import."""

    def model_schema(self, schema: ModelSchema) -> JsonSchemaValue:
        made, model = super().model_schema(schema), schema["cls"]
        texts: dict[str, str | None] = {}
        for base in reversed(model.__mro__):
            if issubclass(base, StrictModel):
                texts |= _docstrings(base)
        for name, field in model.model_fields.items():
            if text := texts.get(name):
                made["properties"][field.alias or name]["description"] = text
        return made


def _docstrings(model: type) -> dict[str, str | None]:
    (definition,) = ast.parse(inspect.getsource(model)).body
    assert isinstance(definition, ast.ClassDef)
    texts: dict[str, str | None] = {}
    for pair in pairwise([*definition.body, None]):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                texts[name] = inspect.cleandoc(text)
            case ast.AnnAssign(ast.Name(name)), _:
                texts[name] = None
    return texts


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1, ensure_ascii=False))
