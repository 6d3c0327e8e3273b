package tidemark.quartz;

import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import org.quartz.SchedulerException;

/**
 * Sends syncs and reports from a thread of its own, and keeps reports while the daemon is away.
 * Nobody holds the lock during I/O, so a job never waits for the network.
 */
final class Outbox {
  private static final Duration SYNC_EVERY = Duration.ofMinutes(1);
  /** Changes come in bursts, and a sync in the middle of one would take jobs for gone. */
  private static final Duration SETTLE = Duration.ofMillis(500);
  private static final Duration RETRY = Duration.ofSeconds(1);
  private static final Duration FLUSH = Duration.ofSeconds(2);
  private static final long MOST_CHARACTERS = 8 << 20;

  private final Daemon daemon;
  private final Declarations declarations;
  private final Thread sender = new Thread(this::work, "tidemark-outbox");

  private final Deque<Report> reports = new ArrayDeque<>();
  private long characters;
  private long dropped;
  private long syncAt = System.nanoTime();
  private boolean closing;

  Outbox(Daemon daemon, Declarations declarations) {
    this.daemon = daemon;
    this.declarations = declarations;
  }

  void start() {
    sender.setDaemon(true);
    sender.start();
  }

  /** When it is full the oldest go, since the newest say how the jobs are doing now. */
  synchronized void add(Report report) {
    reports.add(report);
    characters += report.body().length();
    for (; characters > MOST_CHARACTERS; dropped++) {
      remove(reports.getFirst());
    }
    notifyAll();
  }

  synchronized void syncWithin(Duration delay) {
    syncAt = Math.min(syncAt, System.nanoTime() + delay.toNanos());
    notifyAll();
  }

  void syncSoon() {
    syncWithin(SETTLE);
  }

  /** Gives what is waiting a moment to leave. */
  void close() {
    synchronized (this) {
      closing = true;
      notifyAll();
    }
    try {
      sender.join(FLUSH.toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    sender.interrupt();
  }

  private void work() {
    boolean failing = false;
    try {
      while (awaitWork()) {
        try {
          syncIfDue();
          sendOldest();
          failing = false;
        } catch (IOException e) {
          if (!failing) {
            Log.LOGGER.log(Level.WARNING, "Tidemark takes no reports, so they are kept: " + e);
          }
          failing = true;
          Thread.sleep(RETRY.toMillis());
        }
      }
    } catch (InterruptedException e) {
      Log.LOGGER.log(Level.WARNING, "Tidemark did not get the last reports before the shutdown");
    }
  }

  /** Says whether there is any. */
  private synchronized boolean awaitWork() throws InterruptedException {
    while (reports.isEmpty() && !closing && System.nanoTime() < syncAt) {
      TimeUnit.NANOSECONDS.timedWait(this, syncAt - System.nanoTime());
    }
    return !closing || !reports.isEmpty();
  }

  private synchronized boolean takeSync() {
    long now = System.nanoTime();
    if (closing || now < syncAt) {
      return false;
    }
    syncAt = now + SYNC_EVERY.toNanos();
    return true;
  }

  private void syncIfDue() throws IOException, InterruptedException {
    try {
      if (takeSync() && declarations.areReady()) {
        daemon.post(declarations.read());
      }
    } catch (IOException e) {
      syncWithin(Duration.ZERO);
      throw e;
    } catch (SchedulerException | RuntimeException e) {
      Log.LOGGER.log(Level.WARNING, "Tidemark was not told of the scheduler's jobs", e);
    }
  }

  private void sendOldest() throws IOException, InterruptedException {
    Report report = oldest();
    if (report == null) {
      return;
    }
    daemon.post(report);
    remove(report);
    long lost = takeDropped();
    if (lost > 0) {
      Log.LOGGER.log(Level.WARNING, "Tidemark was away so long that {0} reports are lost", lost);
    }
  }

  private synchronized Report oldest() {
    return reports.peekFirst();
  }

  private synchronized void remove(Report report) {
    if (reports.peekFirst() == report) {
      characters -= reports.removeFirst().body().length();
    }
  }

  private synchronized long takeDropped() {
    long count = dropped;
    dropped = 0;
    return count;
  }
}
