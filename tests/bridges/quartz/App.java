import static org.quartz.CronScheduleBuilder.cronSchedule;
import static org.quartz.JobBuilder.newJob;
import static org.quartz.SimpleScheduleBuilder.repeatHourlyForever;
import static org.quartz.TriggerBuilder.newTrigger;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Properties;
import java.util.TimeZone;
import org.quartz.Job;
import org.quartz.JobExecutionContext;
import org.quartz.JobExecutionException;
import org.quartz.JobKey;
import org.quartz.Scheduler;
import org.quartz.SchedulerException;
import org.quartz.Trigger;
import org.quartz.TriggerBuilder;
import org.quartz.impl.StdSchedulerFactory;
import org.quartz.impl.calendar.WeeklyCalendar;
import org.quartz.listeners.JobListenerSupport;
import org.quartz.listeners.TriggerListenerSupport;
import tidemark.quartz.Settings;
import tidemark.quartz.Tidemark;

/** A real scheduler with the bridge. It fires or deletes the job that each line of input names. */
public final class App {
  private App() {}

  /** What it does depends on its name. It prints that name as it ends. */
  public static final class Work implements Job {
    @Override
    public void execute(JobExecutionContext context) throws JobExecutionException {
      String name = context.getJobDetail().getKey().getName();
      if ("flaky".equals(name) && context.getRefireCount() == 0) {
        throw new JobExecutionException(new IllegalStateException("not yet"), true);
      }
      if ("burn".equals(name)) {
        long until = cpuTime() + 200_000_000L;
        while (cpuTime() < until) {
          Thread.onSpinWait();
        }
        Tidemark.log("all burnt");
      }
      System.out.println("ran " + name);
    }

    private static long cpuTime() {
      return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }
  }

  private static final class Veto extends TriggerListenerSupport {
    @Override
    public String getName() {
      return "veto";
    }

    @Override
    public boolean vetoJobExecution(Trigger trigger, JobExecutionContext context) {
      return "vetoed".equals(trigger.getJobKey().getName());
    }
  }

  /** Stops a job after the bridge has heard of its start. */
  private static final class LockNotWon extends JobListenerSupport {
    @Override
    public String getName() {
      return "lock";
    }

    @Override
    public void jobToBeExecuted(JobExecutionContext context) {
      if ("locked".equals(context.getJobDetail().getKey().getName())) {
        throw new IllegalStateException("another node has the lock");
      }
    }
  }

  private static TriggerBuilder<? extends Trigger> cron(String job, String expression) {
    TimeZone zone = TimeZone.getTimeZone("numbered".equals(job) ? "GMT+05:30" : "Asia/Tokyo");
    return newTrigger().forJob(job).withSchedule(cronSchedule(expression).inTimeZone(zone));
  }

  private static void addJobs(Scheduler scheduler) throws SchedulerException {
    for (String name :
        "burn flaky vetoed locked last numbered nearest calendar twice hourly".split(" ")) {
      scheduler.addJob(newJob(Work.class).withIdentity(name).storeDurably().build(), false);
    }
    scheduler.addCalendar("weekdays", new WeeklyCalendar(), false, false);
    scheduler.scheduleJob(cron("last", "0 0 9 ? * 6L").build());
    scheduler.scheduleJob(cron("numbered", "0 0 22-2 ? * 6-2 *").build());
    scheduler.scheduleJob(cron("nearest", "0 0 9 15W * ?").build());
    scheduler.scheduleJob(cron("calendar", "0 0 9 * * ?").modifiedByCalendar("weekdays").build());
    scheduler.scheduleJob(cron("twice", "0 0 9 * * ?").build());
    scheduler.scheduleJob(cron("twice", "0 30 17 * * ?").build());
    scheduler.scheduleJob(
        newTrigger().forJob("hourly").withSchedule(repeatHourlyForever()).build());
  }

  /** The arguments are the daemon's URL and the token. */
  public static void main(String[] arguments) throws Exception {
    Properties properties = new Properties();
    properties.setProperty("org.quartz.threadPool.threadCount", "1");
    Scheduler scheduler = new StdSchedulerFactory(properties).getScheduler();
    Tidemark.watch(
        scheduler,
        new Settings(arguments[0], "billing", arguments[1])
            .job(JobKey.jobKey("burn"), Map.of("expect", "all burnt")));
    scheduler.getListenerManager().addTriggerListener(new Veto());
    scheduler.getListenerManager().addJobListener(new LockNotWon());
    addJobs(scheduler);
    scheduler.start();

    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      JobKey job = JobKey.jobKey(line.split(" ")[1]);
      if (line.startsWith("fire")) {
        scheduler.triggerJob(job);
      } else {
        scheduler.deleteJob(job);
      }
    }
    scheduler.shutdown(true);
  }
}
