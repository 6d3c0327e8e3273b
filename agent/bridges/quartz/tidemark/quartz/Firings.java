package tidemark.quartz;

import java.lang.System.Logger.Level;
import java.util.function.Function;
import org.quartz.JobExecutionContext;
import org.quartz.JobExecutionException;
import org.quartz.listeners.JobListenerSupport;

/**
 * Makes a run of each execution, a refire included. Quartz calls it in the job's own thread, and
 * not at all for a vetoed firing. It never throws, since Quartz would then skip the job.
 */
final class Firings extends JobListenerSupport {
  private static final ThreadLocal<Run> CURRENT = new ThreadLocal<>();

  private final Outbox outbox;

  Firings(Outbox outbox) {
    this.outbox = outbox;
  }

  static void log(String line) {
    Run run = CURRENT.get();
    if (run != null) {
      run.log(line);
    }
  }

  @Override
  public String getName() {
    return "tidemark";
  }

  @Override
  public void jobToBeExecuted(JobExecutionContext context) {
    try {
      Run run = new Run(context);
      outbox.add(run.open());
      CURRENT.set(run);
    } catch (RuntimeException e) {
      Log.LOGGER.log(Level.WARNING, "Tidemark was not told of a start", e);
    }
  }

  @Override
  public void jobWasExecuted(JobExecutionContext context, JobExecutionException failure) {
    end(run -> run.close(failure));
  }

  /** Ends this thread's run, if it has one. */
  void end(Function<Run, Report> how) {
    Run run = CURRENT.get();
    CURRENT.remove();
    try {
      if (run != null) {
        outbox.add(how.apply(run));
      }
    } catch (RuntimeException e) {
      Log.LOGGER.log(Level.WARNING, "Tidemark was not told of an end", e);
    }
  }
}
