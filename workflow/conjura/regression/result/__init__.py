"""What a regression returns."""


def __getattr__(name: str) -> object:
    import importlib

    return (
        getattr(importlib.import_module("conjura.regression.result.fit"), name)
        if name == "Fit"
        else object.__getattribute__(object, name)
    )
