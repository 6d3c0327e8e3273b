package tidemark.quartz;

/** The start and the end of what a job logs, in bounded memory. */
final class Output {
  private static final int PART = 16 << 10;

  private final StringBuilder text = new StringBuilder();
  private boolean cut;

  void add(String line) {
    text.append(line).append('\n');
    if (text.length() > 4 * PART) {
      cutMiddle();
    }
  }

  private void cutMiddle() {
    text.delete(PART, text.length() - PART);
    cut = true;
  }

  @Override
  public String toString() {
    if (text.length() > 2 * PART) {
      cutMiddle();
    }
    return cut ? text.substring(0, PART) + "\n[...]\n" + text.substring(PART) : text.toString();
  }
}
