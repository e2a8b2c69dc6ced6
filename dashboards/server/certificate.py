"""Serves the certificate that is in the files now, so that a renewal needs no restart."""

import ssl

from passerby.config.loading import file_stamp
from passerby.config.viewer import Tls
from passerby.errors import InputError


class Certificate:
    def __init__(self, tls: Tls) -> None:
        """Raises InputError if the files cannot be used."""
        self._tls, self._stamps = tls, self._stamps_of(tls)
        self._problem: str | None = None
        self.context = self._newest = tls.context()
        self.context.sni_callback = self._choose

    @property
    def problem(self) -> str | None:
        self._reload()
        return self._problem

    def _choose(self, connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        self._reload()
        connection.context = self._newest

    def _reload(self) -> None:
        if (stamps := self._stamps_of(self._tls)) != self._stamps:
            self._stamps = stamps
            try:
                self._newest, self._problem = self._tls.context(), None
            except InputError as error:
                self._problem = f"{error} Until then, the earlier certificate is served."

    @staticmethod
    def _stamps_of(tls: Tls) -> object:
        return file_stamp(tls.certificate), file_stamp(tls.key)
