"""Databases of the soak's own, and the two ways in which each fails. Linux only.

A disk is made "full" by a limit of one byte on file size, under which every write fails.
"""

import asyncio
import os
import resource
import shutil
import sqlite3
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

import psutil

from tests.platforms.process import Eem, free_port

INITDB = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)


class Sqlite:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.url = f"sqlite:///{path}"

    @asynccontextmanager
    async def away(self) -> AsyncIterator[None]:
        """It has no server to restart, so another program holds its lock."""
        with closing(sqlite3.connect(self._path, 60, check_same_thread=False)) as other:
            await asyncio.to_thread(other.execute, "BEGIN IMMEDIATE")
            yield

    @asynccontextmanager
    async def full(self, eem: Eem) -> AsyncIterator[None]:
        pid, size = eem.process.pid, resource.RLIMIT_FSIZE
        usual = resource.prlimit(pid, size, (1, resource.prlimit(pid, size)[1]))
        yield
        resource.prlimit(pid, size, usual)


class Postgres:
    def __init__(self, folder: Path) -> None:
        self._folder, self._port = folder, free_port()
        self.url = f"postgresql://eem@127.0.0.1:{self._port}/postgres"
        # It refuses to run as root.
        self._owner = "postgres" if os.geteuid() == 0 else None
        if self._owner:
            shutil.chown(folder, self._owner, self._owner)

    async def create(self) -> None:
        await self._run(INITDB, "-D", "data", "-U", "eem", "-A", "trust", "-E", "UTF8", "--no-sync")
        await self._start()

    async def stop(self) -> None:
        """As in a crash, so that the next start has to recover."""
        await self._run(INITDB.with_name("pg_ctl"), "stop", "-D", "data", "-m", "immediate")

    @asynccontextmanager
    async def away(self) -> AsyncIterator[None]:
        await self.stop()
        yield
        await self._start()

    @asynccontextmanager
    async def full(self, eem: Eem) -> AsyncIterator[None]:
        """PostgreSQL gives up when it cannot write its log, and has to be started again."""
        server = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        for process in (server, *server.children()):
            await self._run("prlimit", f"--pid={process.pid}", "--fsize=1:")
        yield
        await self.stop()
        await self._start()

    async def _start(self) -> None:
        options = f"-p {self._port} -k {self._folder} -c fsync=off"
        start = INITDB.with_name("pg_ctl"), "start", "-D", "data", "-l", "log", "-o", options
        for _ in range(100):  # The last server may still be going down.
            if await self._run(*start) == 0:
                return
            await asyncio.sleep(0.5)
        raise RuntimeError((self._folder / "log").read_text())

    async def _run(self, *command: object) -> int:
        quiet = dict.fromkeys(("stdout", "stderr"), asyncio.subprocess.DEVNULL)
        process = await asyncio.create_subprocess_exec(
            *map(str, command), cwd=self._folder, user=self._owner, group=self._owner, **quiet
        )
        return await process.wait()


@asynccontextmanager
async def own_store(kind: str) -> AsyncIterator[Sqlite | Postgres]:
    with tempfile.TemporaryDirectory() as folder:
        if kind == "sqlite":
            yield Sqlite(Path(folder) / "eem.db")
            return
        postgres = Postgres(Path(folder))
        try:
            await postgres.create()
            yield postgres
        finally:
            await postgres.stop()
