package tidemark.quartz;

import com.google.gson.JsonObject;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Instant;
import java.util.UUID;
import org.quartz.JobDataMap;
import org.quartz.JobExecutionContext;
import org.quartz.Scheduler;
import org.quartz.SchedulerException;

/** One execution of a job, for the thread that runs it. */
final class Run {
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
  private static final int LONGEST_ERROR = 1000;

  private final String path;
  private final JsonObject start = new JsonObject();
  private final Output output = new Output();
  private long beganAt;
  private long cpuBefore;

  Run(JobExecutionContext context) {
    path = "jobs/" + Names.of(context.getJobDetail().getKey()) + "/runs/" + UUID.randomUUID();
    start.addProperty("started_at", Instant.now().toString());
    start.addProperty("trigger", "quartz");
    start.addProperty("attempt", context.getRefireCount() + 1);
    start.addProperty(
        "firing", firing(context.getTrigger().getKey(), context.getScheduledFireTime().getTime()));
    if (context.isRecovering()) {
      JobDataMap data = context.getTrigger().getJobDataMap();
      Object due =
          data.get(Scheduler.FAILED_JOB_ORIGINAL_TRIGGER_SCHEDULED_FIRETIME_IN_MILLISECONDS);
      start.addProperty("recovers", firing(context.getRecoveringTriggerKey(), due));
    }
  }

  /** A cluster fires a trigger for one due time on one node, and a recovery knows both. */
  private static String firing(Object trigger, Object dueMillis) {
    return Names.digest(trigger + "@" + dueMillis);
  }

  /** Also starts the clocks, so that the job is not charged for our own work. */
  Report open() {
    Report report = new Report(path + "/open", start);
    beganAt = System.nanoTime();
    cpuBefore = cpuTime();
    return report;
  }

  void log(String line) {
    output.add(line);
  }

  /** For a success, {@code failure} is null. */
  Report close(Throwable failure) {
    long cpu = cpuTime();
    JsonObject end = start.deepCopy();
    end.addProperty("duration_seconds", (System.nanoTime() - beganAt) / 1e9);
    if (cpuBefore >= 0 && cpu >= 0) {
      end.addProperty("cpu_seconds", (cpu - cpuBefore) / 1e9);
    }
    end.addProperty("outcome", failure == null ? "success" : "failure");
    if (failure != null) {
      end.addProperty("error", describe(failure));
    }
    end.addProperty("output", output.toString());
    return new Report(path + "/close", end);
  }

  Report takeBack() {
    return new Report(path + "/take-back", new JsonObject());
  }

  /** Negative where the JVM does not measure it. */
  private static long cpuTime() {
    return THREADS.isCurrentThreadCpuTimeSupported() ? THREADS.getCurrentThreadCpuTime() : -1;
  }

  /** Quartz wraps what a job throws, once or twice. */
  private static String describe(Throwable failure) {
    Throwable cause = failure;
    while (cause instanceof SchedulerException && cause.getCause() != null) {
      cause = cause.getCause();
    }
    String text = cause.toString();
    return text.substring(0, Math.min(text.length(), LONGEST_ERROR));
  }
}
