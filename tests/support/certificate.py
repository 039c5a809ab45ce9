"""A throwaway certificate for 127.0.0.1 that is its own authority."""

import subprocess

from tests.support.processes import require


class Certificate:
    def __init__(self, folder):
        require("openssl", "openssl")
        self.file, self.key = folder / "certificate.pem", folder / "key.pem"
        request = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
            "-subj /CN=veriroute-test -addext subjectAltName=IP:127.0.0.1"
        )
        command = [*request.split(), "-keyout", self.key, "-out", self.file]
        subprocess.run(command, check=True, capture_output=True)
