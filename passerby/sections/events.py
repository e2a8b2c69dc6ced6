"""The `notify` and `retention` sections."""

from pydantic import Field, SecretStr

from passerby.sections.section import Section


class Receiver(Section):
    webhook: SecretStr | None = None
    mqtt: SecretStr | None = None


class Retention(Section):
    days: float = Field(30, gt=0)
