/** The hosts that running turns are waiting to hear about. */
import { call, news, RECHECK, refresh } from "../api";
import { useAction, useLoad, useTicks } from "../hooks";
import { Banner, Trouble } from "../parts";
import type { HostAnswer, HostQuestion } from "../types";

const ANSWERS: [HostAnswer, string][] = [
  ["once", "Allow once"],
  ["project", "For this project"],
  ["everywhere", "Everywhere"],
  ["no", "No"],
];

function Question({ turn, thread, host }: HostQuestion) {
  const action = useAction();
  const buttons = ANSWERS.map(([answer, label]) => (
    <button key={answer} onClick={() => action.run(() => call("hosts.answer", { host, answer }).finally(refresh))}>
      {label}
    </button>
  ));
  return (
    <Banner tone="warn" title={`${turn} (${thread}) wants to reach ${host}`} actions={buttons}>
      It could send anything that it can read there.
      <Trouble error={action.error} />
    </Banner>
  );
}

export function Questions() {
  // A turn waits for an answer only while somebody keeps reading the questions. A tab that is out of sight does not.
  const version = `${news.value} ${useTicks(RECHECK, true)}`;
  const { data } = useLoad(() => call("hosts.questions"), "questions", version);
  return (
    <>
      {data?.questions.map((question) => (
        <Question key={question.turn + question.host} {...question} />
      ))}
    </>
  );
}
