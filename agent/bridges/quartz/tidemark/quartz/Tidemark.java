package tidemark.quartz;

import org.quartz.Scheduler;
import org.quartz.SchedulerException;

/**
 * Has the Tidemark daemon watch a Quartz scheduler, with no change to its jobs.
 *
 * <pre>
 * Tidemark.watch(scheduler, new Settings("http://127.0.0.1:9745", "billing", token));
 * scheduler.start();
 * </pre>
 */
public final class Tidemark {
  private Tidemark() {}

  /**
   * Reports the scheduler's jobs and firings until it is shut down. Call it once, before the
   * scheduler starts. The daemon need not be up.
   */
  public static void watch(Scheduler scheduler, Settings settings) throws SchedulerException {
    Outbox outbox = new Outbox(new Daemon(settings), new Declarations(scheduler, settings));
    Firings firings = new Firings(outbox);
    scheduler.getListenerManager().addJobListener(firings);
    scheduler.getListenerManager().addSchedulerListener(new SchedulerEvents(outbox, firings));
    outbox.start();
  }

  /**
   * Adds a line to the output of the job that this thread runs, where {@code expect} looks.
   * Outside a job it does nothing.
   */
  public static void log(String line) {
    Firings.log(line);
  }
}
