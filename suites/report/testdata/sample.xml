<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="peerproof" tests="9" failures="2" errors="2" skipped="3" time="1.500">
  <testsuite name="server" tests="6" failures="1" errors="0" skipped="3">
    <testcase name="server/protocol/good" classname="server.protocol" time="0.250"></testcase>
    <testcase name="server/protocol/old" classname="server.protocol" time="0.250">
      <skipped message="known: Not built yet.">KNOWN server/protocol/old&#xA;      It behaves.&#xA;      actual    1&#xA;      reason    Not built yet.&#xA;</skipped>
    </testcase>
    <testcase name="server/protocol/mended" classname="server.protocol" time="0.250">
      <failure message="fixed: It behaves.">FIXED server/protocol/mended&#xA;      It behaves.&#xA;      It holds now.&#xA;      reason    It was slow.&#xA;</failure>
    </testcase>
    <testcase name="server/privacy/no-id" classname="server.privacy" time="0.250">
      <system-out>WARN  server/privacy/no-id&#xA;      It behaves.&#xA;      planted   the id&#xA;      found     span &#34;child&#34;, attribute id&#xA;      +0.010s &gt; {&#34;id&#34;:&#34;c4n4ry&#34;}&#xA;      stderr    starting&#xA;      rerun     peerproof run server --rule no-id&#xA;</system-out>
    </testcase>
    <testcase name="server/spans/first" classname="server.spans" time="0.250">
      <skipped message="not-applicable: needs telemetry">n/a   server/spans/first&#xA;      It behaves.&#xA;      needs telemetry&#xA;</skipped>
    </testcase>
    <testcase name="server/spans/second" classname="server.spans" time="0.250">
      <skipped message="not-applicable: needs telemetry">n/a   server/spans/second&#xA;      It behaves.&#xA;      needs telemetry&#xA;</skipped>
    </testcase>
  </testsuite>
  <testsuite name="owner" tests="3" failures="1" errors="2" skipped="0">
    <testcase name="owner/protocol/starts" classname="owner.protocol" time="0.250">
      <error message="error: it is not usable">ERROR owner/protocol/starts&#xA;      It behaves.&#xA;      it is not usable&#xA;</error>
    </testcase>
    <testcase name="owner/privacy/quiet" classname="owner.privacy" time="0.250">
      <error message="error: it is not usable">ERROR owner/privacy/quiet&#xA;      It behaves.&#xA;      it is not usable&#xA;</error>
    </testcase>
    <testcase name="owner/teardown/no-orphan" classname="owner.teardown" time="0.250">
      <failure message="fail: It behaves.">FAIL  owner/teardown/no-orphan&#xA;      It behaves.&#xA;      expected  nothing left&#xA;      actual    the child&#xA;                and more&#xA;</failure>
    </testcase>
  </testsuite>
</testsuites>
