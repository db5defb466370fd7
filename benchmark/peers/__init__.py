"""The same work on other engines, unreplicated: python -m benchmark.peers.ENGINE WORK IN OUT"""
