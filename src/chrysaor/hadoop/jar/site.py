"""Points each of Hadoop's file systems at the shim's sandbox, so that a task reads only copies."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from xml.etree import ElementTree

# Those that Hadoop's own defaults name, and the hosted services'. The shim adds any that a library
# in the cloud registers.
_SCHEMES = (
    *("hdfs", "webhdfs", "swebhdfs", "viewfs", "har", "ftp", "sftp", "http", "https"),
    *("s3", "s3a", "s3n", "gs", "abfs", "abfss", "wasb", "wasbs", "adl"),
    *("ofs", "o3fs", "oss", "obs", "cosn", "swift", "tos"),
)
_FILE = "chrysaor-site.xml"  # Which Sandbox.java puts in the place of the cloud's site files.


def file_systems(own_schemes: Iterable[str]) -> dict[str, str]:
    properties = {}
    for scheme in ("file", *_SCHEMES, *own_schemes):
        properties[f"fs.{scheme}.impl"] = "chrysaor.Sandbox"
        properties[f"fs.AbstractFileSystem.{scheme}.impl"] = "chrysaor.Sandbox$Context"
    return properties | {
        "fs.file.impl": "chrysaor.Sandbox$Local",
        "fs.file.checksum.verify": "false",
    }


def write_site(folder: Path, properties: Mapping[str, str]) -> None:
    """For a job that makes a `Configuration` of its own. The folder goes on the class path."""
    site = ElementTree.Element("configuration")
    for name, value in properties.items():
        if name.startswith("fs."):
            # A final one holds even if the job loads the cloud's core-site.xml by name.
            ElementTree.SubElement(site, "property", name=name, value=value, final="true")
    folder.mkdir()
    ElementTree.ElementTree(site).write(folder / _FILE)
