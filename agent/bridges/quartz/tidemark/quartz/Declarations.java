package tidemark.quartz;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.time.Duration;
import java.util.Date;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.quartz.CronTrigger;
import org.quartz.JobKey;
import org.quartz.Scheduler;
import org.quartz.SchedulerException;
import org.quartz.SimpleTrigger;
import org.quartz.Trigger;
import org.quartz.impl.matchers.GroupMatcher;

/** Reads the scheduler's jobs into a sync. */
final class Declarations {
  static final String PATH = "sync";
  private static final int FIRE_TIMES = 5;

  private final Scheduler scheduler;
  private final Settings settings;

  Declarations(Scheduler scheduler, Settings settings) {
    this.scheduler = scheduler;
    this.settings = settings;
  }

  /** Until it starts, the app may still be adding jobs. */
  boolean areReady() throws SchedulerException {
    return scheduler.isStarted() && !scheduler.isShutdown();
  }

  Report read() throws SchedulerException {
    Date now = new Date();
    Map<String, JsonArray> schedules = new TreeMap<>();
    for (JobKey key : scheduler.getJobKeys(GroupMatcher.anyJobGroup())) {
      JsonArray ofJob = schedules.computeIfAbsent(Names.of(key), name -> new JsonArray());
      for (Trigger trigger : scheduler.getTriggersOfJob(key)) {
        if (recurs(trigger)) {
          ofJob.add(describe(trigger, now));
        }
      }
    }
    JsonArray jobs = new JsonArray();
    schedules.forEach((name, ofJob) -> jobs.add(describe(name, ofJob)));
    JsonObject sync = new JsonObject();
    sync.addProperty("integration", settings.integrationName());
    sync.addProperty("as_of", now.toInstant().toString());
    sync.add("defaults", settings.defaultOptions());
    sync.add("jobs", jobs);
    return new Report(PATH, sync);
  }

  /** A firing by hand or for recovery has a trigger of its own, which is no schedule. */
  private boolean recurs(Trigger trigger) throws SchedulerException {
    boolean once = trigger instanceof SimpleTrigger simple && simple.getRepeatCount() == 0;
    return !once && scheduler.getTriggerState(trigger.getKey()) != Trigger.TriggerState.PAUSED;
  }

  private JsonObject describe(String name, JsonArray schedules) {
    JsonObject job = new JsonObject();
    job.addProperty("name", name);
    job.add("schedules", schedules);
    job.add("options", settings.optionsOf(name));
    return job;
  }

  private static JsonObject describe(Trigger trigger, Date now) {
    JsonObject schedule = new JsonObject();
    if (trigger.getCalendarName() != null) {
      schedule.addProperty("opaque", "its trigger has a calendar");
    } else if (trigger.getStartTime().after(now)) {
      schedule.addProperty("opaque", "its trigger has not begun yet");
    } else if (trigger.getFireTimeAfter(now) == null) {
      schedule.addProperty("opaque", "its trigger has ended");
    } else if (trigger instanceof CronTrigger cron) {
      schedule.addProperty("expression", CronDialect.expression(cron.getCronExpression()));
      schedule.addProperty("timezone", CronDialect.zone(cron.getTimeZone()));
      schedule.add("next", fireTimes(trigger, now));
    } else if (trigger instanceof SimpleTrigger simple
        && simple.getRepeatCount() == SimpleTrigger.REPEAT_INDEFINITELY) {
      schedule.addProperty("expression", every(simple.getRepeatInterval()));
      schedule.add("next", fireTimes(trigger, now));
    } else {
      schedule.addProperty("opaque", "its trigger is neither cron nor an endless interval");
    }
    return schedule;
  }

  /** People read it too, so PT1H30M becomes "every 1h30m". */
  private static String every(long millis) {
    return "every " + Duration.ofMillis(millis).toString().substring(2).toLowerCase(Locale.ROOT);
  }

  private static JsonArray fireTimes(Trigger trigger, Date now) {
    JsonArray times = new JsonArray();
    for (Date time = trigger.getFireTimeAfter(now);
        time != null && times.size() < FIRE_TIMES;
        time = trigger.getFireTimeAfter(time)) {
      times.add(time.toInstant().toString());
    }
    return times;
  }
}
