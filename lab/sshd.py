"""An OpenSSH server that lets the current user in with a key made for the occasion."""

import getpass
import os
import subprocess
from pathlib import Path

from lab.service import PATH, Service, listening, render, require

SSHD = Path("/usr/sbin/sshd")


class Sshd(Service):
    """`[*sshd.command, "chrysaor", "agent"]` runs a command with this interpreter on the PATH."""

    host = "lab"
    config: Path
    port: int

    @property
    def command(self) -> list[str]:
        return ["ssh", "-F", str(self.config), self.host]

    def _start(self) -> None:
        require(SSHD, "install openssh-server")
        if os.geteuid() == 0:
            # Run by root, sshd insists on this empty folder, which its service unit would make.
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        for key in ("host_key", "client_key"):
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key]
            subprocess.run(keygen, cwd=self.folder, check=True)
        self.port = self._port()
        self._write("known_hosts", f"lab {(self.folder / 'host_key.pub').read_text()}")
        values = {"folder": self.folder, "port": self.port, "user": getpass.getuser(), "path": PATH}
        self.config = self._write("ssh_config", render("ssh_config", **values))
        server_config = self._write("sshd_config", render("sshd_config", **values))
        self._spawn("sshd", SSHD, "-D", "-e", "-f", server_config)
        self._wait_until(lambda: listening(self.port))
