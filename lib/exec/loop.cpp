#include "exec/loop.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "io/interrupt.hpp"

namespace triroute::exec {
namespace {

/// The executor with its record and its planner: what the two loops have in common.
class Session {
 public:
  explicit Session(Run& run)
      : run_(run), executor_(run.layout, std::move(run.schedule)), recorder_(run.layout, std::move(run.record)) {
    const RunRecord& record = recorder_.record();
    if (record.stop_cause) executor_.stop(*record.stop_cause);
    for (int job = 0; job < std::ssize(record.jobs); ++job) {
      if (record.jobs[job].wrong > 0) executor_.distrust(job);
    }
  }

  Executor& executor() { return executor_; }
  void add_serial_time(double seconds) { recorder_.record().serial_time += seconds; }

  void finished(const Task& task, Outcome outcome) {
    notice_interrupt();
    // What fails after the run has been stopped failed because of that.
    if (executor_.stopped()) {
      outcome.problems.clear();
      outcome.tally.failed = 0;
    }
    recorder_.finished(task, outcome);
    // Threads that wait for each other at a joined file each report that time, but it passes only once.
    const double joining =
        std::clamp(outcome.finish - recorder_.record().first_item_time.value_or(0) - joining_, 0.0, outcome.joining);
    joining_ += joining;
    add_serial_time(joining);
    if (recorder_.record().tainted_jobs.contains(task.job)) executor_.distrust(task.job);
    executor_.finished(task, outcome);
    const Tally& total = recorder_.record().total;
    if (run_.layout.fail_fast && (total.wrong > 0 || total.failed > run_.layout.max_failed))
      fail_fast("--fail-fast stopped the run at its first failure");
  }

  std::vector<Task> advance(double now) {
    notice_interrupt();
    while (executor_.wants_plan()) {
      if (std::optional<Schedule> schedule = run_.replan(recorder_.record())) {
        executor_.revise(*std::move(schedule));
      } else {
        executor_.stop({});
      }
    }
    std::vector<Task> tasks = executor_.advance(now);
    for (const Task& task : tasks) recorder_.started(task);
    if (executor_.stopped() && !std::exchange(cancelled_, true)) run_.performer.cancel();
    return tasks;
  }

  void watch(double now) {
    if (auto cause = run_.watch ? run_.watch(recorder_.record(), now) : std::nullopt) fail_fast(*std::move(cause));
  }

  RunRecord conclude(double now) {
    RunRecord& record = recorder_.record();
    record.end = std::max(record.end, now);
    record.moves.insert(record.moves.end(), executor_.moves().begin(), executor_.moves().end());
    record.stop_cause = executor_.stop_cause();
    return std::move(record);
  }

 private:
  void fail_fast(std::string cause) {
    if (!executor_.stopped()) recorder_.record().failed_fast = true;
    executor_.stop(std::move(cause));
  }

  void notice_interrupt() {
    if (caught_signal() != 0) executor_.stop(interrupt_cause());
  }

  Run& run_;
  Executor executor_;
  Recorder recorder_;
  double joining_ = 0;
  bool cancelled_ = false;
};

std::optional<cpu_set_t> allowed_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::optional(cores) : std::nullopt;
}

/// A thread that ends a task steps the executor itself and takes the next one, so no chunk waits for a hand-over.
class ThreadedLoop {
 public:
  ThreadedLoop(Run& run, const Clock& clock) : session_(run), performer_(run.performer), clock_(clock) {}

  RunRecord run() {
    constexpr std::chrono::milliseconds kTick{25};
    std::unique_lock lock(mutex_);
    alone([&] { step(); });
    while (!ended_.wait_for(lock, kTick, [&] { return over_; })) {
      alone([&] {
        session_.watch(clock_());
        step();
      });
    }
    lock.unlock();
    threads_.clear();
    if (failure_) std::rethrow_exception(failure_);
    return session_.conclude(clock_());
  }

 private:
  /// For all that is done under the lock, which no other core can share.
  void alone(const auto& action) {
    const double began = clock_();
    action();
    session_.add_serial_time(clock_() - began);
  }

  void step() {
    try {
      for (const Task& task : session_.advance(clock_())) queue_.push_back(task);
      for (; idle_ < std::ssize(queue_); ++idle_) add_thread();
    } catch (const std::exception& exception) {
      failure_ = std::current_exception();
      session_.executor().stop(exception.what());
    }
    over_ = (session_.executor().in_flight() == 0 && !session_.executor().next_timer()) || threads_.empty();
    if (over_) {
      ended_.notify_one();
      work_.notify_all();
    }
    // One thread for each task: waking them all would have every idle core queue for the lock.
    for (std::size_t task = stepping_thread_is_free_ ? 1 : 0; task < queue_.size(); ++task) work_.notify_one();
  }

  /// The kernel often queues a new thread behind its maker, for milliseconds, while other cores sleep. So it is barred
  /// from this core until it has begun.
  void add_thread() {
    std::jthread& thread = threads_.emplace_back([this] { serve(); });
    const int here = sched_getcpu();
    if (!cores_ || here < 0) return;
    cpu_set_t others = *cores_;
    CPU_CLR(here, &others);
    pthread_setaffinity_np(thread.native_handle(), sizeof others, &others);
  }

  void serve() {
    std::unique_lock lock(mutex_);
    if (cores_) sched_setaffinity(0, sizeof *cores_, &*cores_);
    while (true) {
      work_.wait(lock, [&] { return over_ || !queue_.empty(); });
      if (over_) return;
      const Task task = queue_.front();
      queue_.pop_front();
      --idle_;
      lock.unlock();
      Outcome outcome = performer_.perform(task, clock_);
      lock.lock();
      alone([&] {
        ++idle_;
        session_.finished(task, std::move(outcome));
        stepping_thread_is_free_ = true;
        step();
        stepping_thread_is_free_ = false;
      });
    }
  }

  Session session_;
  Performer& performer_;
  const Clock& clock_;
  std::optional<cpu_set_t> cores_ = allowed_cores();

  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable ended_;
  std::deque<Task> queue_;
  int idle_ = 0;
  bool stepping_thread_is_free_ = false;
  bool over_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace

RunRecord run_in_real_time(Run run, const Clock& clock) { return ThreadedLoop(run, clock).run(); }

RunRecord run_in_virtual_time(Run run) {
  double now = run.record.end;
  Session session(run);
  Executor& executor = session.executor();
  std::multimap<double, std::pair<Task, Outcome>> completions;  // Equal times keep their order.
  const Clock clock = [&] { return now; };
  while (true) {
    for (const Task& task : session.advance(now)) {
      Outcome outcome = run.performer.perform(task, clock);
      if (const double finish = outcome.finish; std::isfinite(finish))
        completions.emplace(finish, std::pair(task, std::move(outcome)));
    }
    const double next = std::min<double>(executor.next_timer().value_or(INFINITY),
                                         completions.empty() ? INFINITY : completions.begin()->first);
    if (executor.stopped() || std::isinf(next)) break;
    now = next;
    while (!completions.empty() && completions.begin()->first == now) {
      session.finished(completions.begin()->second.first, completions.begin()->second.second);
      completions.erase(completions.begin());
    }
    if (executor.in_flight() > 0) session.watch(now);
  }
  if (executor.in_flight() > 0) executor.stop("a device hung and never answered; give the job a \"timeout\"");
  return session.conclude(now);
}

}  // namespace triroute::exec
