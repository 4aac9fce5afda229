"""Hands mail on: conversion, inbox runs, work items, and calls to targets."""

from contextlib import ExitStack

from mailchute.stores import Stores
from mailchute_worker.running.work import Work


def handoff_work(stores: Stores, cleanup: ExitStack) -> list[Work]:
    return []
