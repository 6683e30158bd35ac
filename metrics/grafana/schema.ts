// Grafana's dashboard type, with each panel's options narrowed to those of its plugin.

import type * as stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as timeline from "@grafana/schema/dist/esm/raw/composable/statetimeline/panelcfg/x/StateTimelinePanelCfg_types.gen";
import type * as timeseries from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";
import type * as raw from "@grafana/schema/dist/esm/raw/dashboard/x/Dashboard_types.gen";

interface Panel<Type, Options, Custom> extends Omit<raw.Panel, "type" | "options" | "fieldConfig"> {
  type: Type;
  options: Options;
  fieldConfig: Omit<raw.FieldConfigSource, "defaults"> & {
    defaults: Omit<raw.FieldConfig, "custom"> & { custom?: Custom };
  };
}

export interface HawserDashboard extends Omit<raw.Dashboard, "panels"> {
  panels: (
    | raw.RowPanel
    | Panel<"stat", stat.Options, never>
    | Panel<"state-timeline", timeline.Options, timeline.FieldConfig>
    | Panel<"timeseries", timeseries.Options, timeseries.FieldConfig>
  )[];
}
