"""The process that holds one guest.

It is root in the guest's user namespace and outside all its others, so it can read the guest's disk
and control groups while the guest cannot see, signal or trace it. It gives up the caller's ids once
it has started, so it imports only the standard library, and everything at the top of a module.
"""
