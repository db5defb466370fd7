package chrysaor;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.mapred.AMFeedback;
import org.apache.hadoop.mapred.Counters;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.JobID;
import org.apache.hadoop.mapred.MapTask;
import org.apache.hadoop.mapred.ReduceTask;
import org.apache.hadoop.mapred.Task;
import org.apache.hadoop.mapred.TaskAttemptID;
import org.apache.hadoop.mapred.TaskID;
import org.apache.hadoop.mapred.TaskStatus;
import org.apache.hadoop.mapred.TaskUmbilicalProtocol;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.counters.Limits;
import org.apache.hadoop.mapreduce.split.JobSplit.TaskSplitIndex;
import org.apache.hadoop.security.UserGroupInformation;

/** One attempt, in a cloud: Hadoop's own MapTask for each of a few splits, or its ReduceTask. */
public final class TaskRunner {
  /** A limit of Chrysaor's. As an error, it gets past jobs that skip what they cannot read. */
  static final class Unsupported extends Error {
    private static final long serialVersionUID = 1;

    Unsupported(String message) {
      super(message);
    }
  }

  private static final String JOB = "job"; // The name of its class loader, as stack frames have it.
  private static final ClassLoader OWN_LOADER = TaskRunner.class.getClassLoader();

  private final Records order;
  private final Records result = new Records();
  private final JobConf settings = new JobConf(false); // This cloud's own have no say.
  private Counters counters;

  private TaskRunner(Records order) {
    this.order = order;
    order.all("set").forEach(setting -> settings.set(setting[1], setting[2]));
  }

  /** Takes the attempt's folder, reads `order` there, and writes `result`. */
  public static void main(String[] args) throws Exception {
    var scratch = Path.of(args[0]);
    var runner = new TaskRunner(Records.read(Files.newBufferedReader(scratch.resolve("order"))));
    try {
      runner.runAll(scratch);
    } catch (Throwable error) {
      runner.report(error);
    }
    runner.result.write(Files.newBufferedWriter(scratch.resolve("result")));
    Runtime.getRuntime().halt(0); // The job may have left threads behind.
  }

  private void runAll(Path scratch) throws Exception {
    Sandbox.mount(scratch.toFile(), order);
    Limits.init(settings);
    UserGroupInformation.setConfiguration(settings);
    UserGroupInformation.setLoginUser(UserGroupInformation.createRemoteUser(settings.getUser()));
    FileSystem.getLocal(settings); // Hadoop's cache keeps it for every Configuration.
    Sandbox.replaceCloudsOwn();
    if (!FileSystem.getDefaultUri(settings).getScheme().equals("file")) {
      FileSystem.get(settings).setWorkingDirectory(settings.getWorkingDirectory());
    }
    for (var map : order.all("map")) {
      if (Sorter.spills == null) {
        Sorter.spills = FileChannel.open(scratch.resolve("runs"), CREATE, WRITE);
      }
      int number = Integer.parseInt(map[1]);
      var split = new TaskSplitIndex(map[2], Long.parseLong(map[3]));
      run(new MapTask("", attempt(TaskType.MAP, number), number, split, 1));
    }
    for (var reduce : order.all("reduce")) {
      Merger.file = FileChannel.open(scratch.resolve("runs"));
      Merger.runs = order.all("run");
      int number = Integer.parseInt(reduce[1]), maps = settings.getNumMapTasks();
      run(new ReduceTask("", attempt(TaskType.REDUCE, number), number, maps, 1));
    }
  }

  private TaskAttemptID attempt(TaskType type, int number) {
    var job = JobID.forName(settings.get(MRJobConfig.ID));
    return new TaskAttemptID(new TaskID(job, type, number), 0);
  }

  /** The job's classes are loaded anew, so that no map sees the static fields of the one before. */
  private void run(Task task) throws Exception {
    var classPath = new ArrayList<URL>();
    for (var entry : order.all("classes")) {
      classPath.add(new File(entry[1]).toURI().toURL());
    }
    var loader = new URLClassLoader(JOB, classPath.toArray(URL[]::new), OWN_LOADER);
    Thread.currentThread().setContextClassLoader(loader);
    var conf = new JobConf(settings);
    conf.setClassLoader(loader);
    task.localizeConfiguration(conf);
    task.setConf(conf);
    task.run(conf, applicationMaster());
    for (var group : counters) {
      for (var counter : group) {
        result.add("counter", group.getName(), counter.getName(), counter.getValue());
      }
    }
  }

  /** One that agrees to everything, and keeps the counters. */
  private TaskUmbilicalProtocol applicationMaster() {
    InvocationHandler handler = (proxy, method, arguments) -> {
      if (!method.getName().equals("statusUpdate")) {
        return method.getName().equals("canCommit") ? true : null;
      }
      if (arguments[1] instanceof TaskStatus status) {
        counters = status.getCounters();
      }
      var feedback = new AMFeedback();
      feedback.setTaskFound(true);
      return feedback;
    };
    Class<?>[] types = {TaskUmbilicalProtocol.class};
    return (TaskUmbilicalProtocol) Proxy.newProxyInstance(OWN_LOADER, types, handler);
  }

  /** Its trace, and for each cause: its classes, its message, and its line within the job. */
  private void report(Throwable error) {
    var trace = new StringWriter();
    error.printStackTrace(new PrintWriter(trace));
    result.add("trace", trace);
    for (int depth = 0; error != null && depth < 100; error = error.getCause(), depth++) {
      var classes = new ArrayList<String>();
      for (Class<?> type = error.getClass(); type != null; type = type.getSuperclass()) {
        classes.add(type.getName());
      }
      var line = "";
      for (var frame : error.getStackTrace()) {
        if (line.isEmpty() && JOB.equals(frame.getClassLoaderName())) {
          line = frame.getFileName() + ":" + frame.getLineNumber();
        }
      }
      result.add("cause", String.join(" ", classes), error.getMessage(), line);
    }
  }
}
