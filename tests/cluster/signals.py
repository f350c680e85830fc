"""Waits for a signal, and says whether it comes a second time."""

import signal

wanted = {signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("up", flush=True)
signal.sigwait(wanted)
print("again:", signal.sigtimedwait(wanted, 1))
