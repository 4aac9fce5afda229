"""Settings: one frozen, typed object, read from MAILCHUTE_* variables and a TOML file."""

from mailchute.settings.loading import load_settings
from mailchute.settings.model import Settings

__all__ = ["Settings", "load_settings"]
