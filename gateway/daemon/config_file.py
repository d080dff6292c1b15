"""Follows the configuration file. A call that comes after a save gets the new settings, unless they have a mistake."""

import logging
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Final

import trio

from gateway.daemon import config as configuration
from gateway.daemon.config import Config
from gateway.runtime import files

log = logging.getLogger(__name__)

_LOOK_SECONDS: Final = 2
_SAVE_SECONDS: Final = 0.05


class ConfigFile:
    """Hands each new version of the file to `adopt`, which raises if it keeps the old settings."""

    def __init__(self, given: Path | None, config: Config, adopt: Callable[[Config], Awaitable[None]]) -> None:
        self.mistake = ""
        """Why the file, as it is now, is not in force."""
        self._given = given and given.absolute()
        self._path, self._adopt = str(configuration.path_of(self._given)), adopt
        self._stamp: int | None = files.UNSURE  # It may have been saved again since the gateway read it.
        self._reading = trio.Lock()
        self._was_blank = config == Config()

    async def catch_up(self) -> None:
        """Put the file in force if it has changed. If it has not, this costs one `stat`."""
        if not files.unchanged(self._path, self._stamp):
            async with self._reading:
                if not files.unchanged(self._path, self._stamp):
                    with trio.CancelScope(shield=True):  # A call that gives up must not leave half of it in force.
                        await self._read()

    async def follow(self) -> None:
        """Take up a change though no call comes, for the sake of editors."""
        while True:
            await trio.sleep(_LOOK_SECONDS)
            await self.catch_up()

    async def _read(self) -> None:
        stamp = files.stamp(self._path)
        before, self.mistake = self.mistake, ""
        try:
            await self._adopt(await self._load())
        except Exception as error:  # Nothing that can be written into a file may end a gateway that runs.
            cause = str(error).removeprefix(f"{self._path}: ")
            self.mistake = f"{self._path} has a mistake, so the earlier settings still hold: {cause}"
            if self.mistake != before:
                log.warning("%s", self.mistake)
        self._stamp = stamp

    async def _load(self) -> Config:
        """The file's settings. A file that has become blank gets a moment, since most saves first empty or move it."""
        config = configuration.load(self._given) if os.path.exists(self._path) else Config()
        if config == Config():
            if not self._was_blank:
                await trio.sleep(_SAVE_SECONDS)
            config = configuration.load(self._given)
        self._was_blank = config == Config()
        return config
