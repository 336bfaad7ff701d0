"""Debian's file formats. The simulation, the twin and the graders all read them from here."""
