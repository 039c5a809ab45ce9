from pydantic import BaseModel, SecretStr


def environment_of(section, prefix="VERIROUTE_"):
    """The variables that give another process these settings, secrets included."""
    variables = {}
    fields = section if isinstance(section, dict) else section.model_fields_set
    for name in fields:
        value = section[name] if isinstance(section, dict) else getattr(section, name)
        if isinstance(value, BaseModel | dict):
            variables |= environment_of(value, f"{prefix}{name.upper()}__") or {
                prefix + name.upper(): "{}"
            }
        else:
            text = value.get_secret_value() if isinstance(value, SecretStr) else str(value)
            variables[prefix + name.upper()] = text
    return variables
