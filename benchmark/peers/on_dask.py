"""Dask bag, with its default scheduler: a process for each core."""

import sys

import dask.bag


def wordcount(folder: str, out: str) -> None:
    words = dask.bag.read_text(f"{folder}/*", blocksize="32MB").str.split().flatten()
    words.frequencies().starmap("{}\t{}".format).to_textfiles(f"{out}/part-*")


if __name__ == "__main__":
    work, folder, out = sys.argv[1:]
    globals()[work](folder, out)
