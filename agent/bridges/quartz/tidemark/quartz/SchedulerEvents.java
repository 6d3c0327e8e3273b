package tidemark.quartz;

import java.time.Duration;
import org.quartz.JobDetail;
import org.quartz.JobKey;
import org.quartz.SchedulerException;
import org.quartz.Trigger;
import org.quartz.TriggerKey;
import org.quartz.listeners.SchedulerListenerSupport;

/** Asks for a sync at every change, and ends the runs that another listener has cut off. */
final class SchedulerEvents extends SchedulerListenerSupport {
  private final Outbox outbox;
  private final Firings firings;

  SchedulerEvents(Outbox outbox, Firings firings) {
    this.outbox = outbox;
    this.firings = firings;
  }

  /** When a job listener throws, the rest are not called, and only this message says so. */
  @Override
  public void schedulerError(String message, SchedulerException cause) {
    if (message.startsWith("Unable to notify JobListener(s) of Job to be executed")) {
      firings.end(Run::takeBack);
    } else if (message.startsWith("Unable to notify JobListener(s) of Job that was executed")) {
      firings.end(run -> run.close(cause));
    }
  }

  @Override
  public void schedulerStarted() {
    outbox.syncWithin(Duration.ZERO);
  }

  @Override
  public void schedulerShutdown() {
    outbox.close();
  }

  @Override
  public void jobAdded(JobDetail job) {
    outbox.syncSoon();
  }

  @Override
  public void jobDeleted(JobKey job) {
    outbox.syncSoon();
  }

  @Override
  public void jobScheduled(Trigger trigger) {
    outbox.syncSoon();
  }

  @Override
  public void jobUnscheduled(TriggerKey trigger) {
    outbox.syncSoon();
  }

  @Override
  public void jobPaused(JobKey job) {
    outbox.syncSoon();
  }

  @Override
  public void jobResumed(JobKey job) {
    outbox.syncSoon();
  }

  @Override
  public void jobsPaused(String group) {
    outbox.syncSoon();
  }

  @Override
  public void jobsResumed(String group) {
    outbox.syncSoon();
  }

  @Override
  public void triggerPaused(TriggerKey trigger) {
    outbox.syncSoon();
  }

  @Override
  public void triggerResumed(TriggerKey trigger) {
    outbox.syncSoon();
  }

  @Override
  public void triggersPaused(String group) {
    outbox.syncSoon();
  }

  @Override
  public void triggersResumed(String group) {
    outbox.syncSoon();
  }

  @Override
  public void triggerFinalized(Trigger trigger) {
    outbox.syncSoon();
  }

  @Override
  public void schedulingDataCleared() {
    outbox.syncSoon();
  }
}
